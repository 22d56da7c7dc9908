<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="lockbench" tests="13" failures="3" errors="0" skipped="3">
  <testsuite name="opening rush" tests="3" failures="1" errors="0" skipped="0">
    <testcase name="lua" classname="opening rush"></testcase>
    <testcase name="handoff" classname="opening rush"></testcase>
    <testcase name="mine" classname="opening rush">
      <failure message="p99 is 3.96s, but must be below 1s">p99 is 3.96s, but must be below 1s</failure>
    </testcase>
  </testsuite>
  <testsuite name="what breaks the lock" tests="4" failures="1" errors="0" skipped="1">
    <testcase name="lua (slow)" classname="what breaks the lock">
      <failure message="the plan expects safe, but the result is unsafe: 500 orders for 100 units">the plan expects safe, but the result is unsafe: 500 orders for 100 units</failure>
    </testcase>
    <testcase name="lua (pause)" classname="what breaks the lock"></testcase>
    <testcase name="handoff (slow)" classname="what breaks the lock"></testcase>
    <testcase name="handoff (pause)" classname="what breaks the lock">
      <skipped message="not applicable: there is no lock to strike"></skipped>
    </testcase>
  </testsuite>
  <testsuite name="promises" tests="6" failures="1" errors="0" skipped="2">
    <testcase name="handoff (exclusion)" classname="promises"></testcase>
    <testcase name="handoff (release)" classname="promises"></testcase>
    <testcase name="handoff (renewal)" classname="promises">
      <skipped message="not applicable: it does not renew"></skipped>
    </testcase>
    <testcase name="mine (exclusion)" classname="promises"></testcase>
    <testcase name="mine (release)" classname="promises">
      <failure message="the promise is broken, but must be kept: A&#39;s lease ran out and B took the lock. A&#39;s release freed it, and C came in beside B.">the promise is broken, but must be kept: A&#39;s lease ran out and B took the lock. A&#39;s release freed it, and C came in beside B.</failure>
    </testcase>
    <testcase name="mine (renewal)" classname="promises">
      <skipped message="not applicable: it does not renew"></skipped>
    </testcase>
  </testsuite>
</testsuites>
