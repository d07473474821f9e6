<?xml version="1.0"?>
<!-- CHC-COMP's limits, for the task lists in the directory `tasks` next to this file. -->
<benchmark tool="harness.sathorn" timelimit="30 min" memlimit="30 GB" cpuCores="8">
  <rundefinition name="check-sat"/>
  <rundefinition name="model">
    <option>--model</option>
  </rundefinition>

  <tasks name="all">
    <includesfile>tasks/*.set</includesfile>
    <propertyfile>tasks/properties/check-sat.prp</propertyfile>
  </tasks>
</benchmark>
