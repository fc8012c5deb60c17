# The file tree: its tests use a real mount, from two shells.

TEST_NEEDS  += fusermount3 dash
BENCH_NEEDS += fusermount3
