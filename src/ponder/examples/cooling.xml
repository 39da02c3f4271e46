<?xml version="1.0"?>
<!-- A fault tree in Open-PSA XML: two pumps that share a tank and a power supply. -->
<opsa-mef>
  <define-fault-tree name="cooling">
    <define-gate name="no_cooling">
      <label>No water reaches the heat exchanger</label>
      <or>
        <basic-event name="tank"/>
        <gate name="no_power"/>
        <gate name="no_start"/>
        <and><gate name="train_a"/><gate name="train_b"/></and>
      </or>
    </define-gate>
    <define-gate name="no_power">
      <and><basic-event name="grid"/><basic-event name="diesel"/></and>
    </define-gate>
    <define-gate name="no_start">
      <label>Two of the three sensors miss the rise in temperature</label>
      <atleast min="2">
        <basic-event name="sensor_1"/><basic-event name="sensor_2"/><basic-event name="sensor_3"/>
      </atleast>
    </define-gate>
    <define-gate name="train_a">
      <or><basic-event name="pump_a"/><basic-event name="valve_a"/></or>
    </define-gate>
    <define-gate name="train_b">
      <or><basic-event name="pump_b"/><basic-event name="valve_b"/></or>
    </define-gate>
  </define-fault-tree>
  <model-data>
    <define-parameter name="sensor_fault"><float value="0.005"/></define-parameter>
    <define-basic-event name="tank"><float value="1e-5"/></define-basic-event>
    <define-basic-event name="grid"><float value="0.004"/></define-basic-event>
    <define-basic-event name="diesel"><float value="0.05"/></define-basic-event>
    <define-basic-event name="sensor_1"><parameter name="sensor_fault"/></define-basic-event>
    <define-basic-event name="sensor_2"><parameter name="sensor_fault"/></define-basic-event>
    <define-basic-event name="sensor_3"><parameter name="sensor_fault"/></define-basic-event>
    <define-basic-event name="pump_a"><float value="0.02"/></define-basic-event>
    <define-basic-event name="valve_a"><float value="0.003"/></define-basic-event>
    <define-basic-event name="pump_b"><float value="0.03"/></define-basic-event>
    <define-basic-event name="valve_b"><float value="0.003"/></define-basic-event>
  </model-data>
</opsa-mef>
