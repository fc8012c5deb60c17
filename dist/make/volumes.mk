TEST_NEEDS += fusermount3
BENCH_NEEDS += fusermount3
