<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE BIF [
  <!ELEMENT BIF (NETWORK)*>
  <!ATTLIST VARIABLE TYPE (nature|decision|utility) "nature">
]>
<BIF VERSION="0.3" xmlns="urn:example">
<NETWORK>
<NAME>garden</NAME>
<VARIABLE><NAME>Rain</NAME><OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME><PROPERTY>position = (10, 20)</PROPERTY></VARIABLE>
<VARIABLE TYPE="nature"><NAME>Hose</NAME><OUTCOME>off</OUTCOME><OUTCOME>low</OUTCOME><OUTCOME>high</OUTCOME></VARIABLE>
<variable type="nature"><name>Wet</name><outcome>yes</outcome><outcome>no</outcome></variable>
<DEFINITION><FOR>Rain</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>Hose</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
<DEFINITION>
  <FOR>Wet</FOR><GIVEN>Rain</GIVEN><GIVEN>Hose</GIVEN>
  <TABLE>0.7 0.3 0.8 0.2 0.99 0.01 <!-- 3 dry rows --> 0.05 0.95 0.4 0.6 0.9 0.1</TABLE>
</DEFINITION>
</NETWORK>
</BIF>
