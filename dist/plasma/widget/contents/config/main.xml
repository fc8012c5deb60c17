<?xml version="1.0" encoding="UTF-8"?>
<kcfg xmlns="http://www.kde.org/standards/kcfg/1.0">
  <kcfgfile name=""/>
  <group name="General">
    <entry name="session" type="String"><label>The session that was shown last</label></entry>
    <entry name="pinned" type="Bool"><label>Keep the popup open</label><default>false</default></entry>
  </group>
</kcfg>
