<?xml version="1.0" encoding="utf-8"?>
<testsuites name="inspector">
  <testsuite name="log" tests="3" failures="3" errors="0">
    <testcase classname="log" name="turn 1">
      <failure type="arguments-schema" message="weather.unit: &quot;k&quot; is not one of &quot;c&quot;, &quot;f&quot;">error[arguments-schema] weather.unit: "k" is not one of "c", "f" at response /content/2/input/unit. Fix: Return the problem as the call's result, so that the model tries again. Strict mode prevents it.</failure>
      <system-out>note[open-object] undeclared properties are allowed by "weather" at request /tools/0/input_schema. Fix: Add "additionalProperties": false.</system-out>
    </testcase>
    <testcase classname="log" name="turn 2">
      <failure type="orphan-result" message="the result for &quot;toolu_9&quot; has no call before it">error[orphan-result] the result for "toolu_9" has no call before it at request /messages/2/content/1/tool_use_id. Fix: Resend the call before it, or drop the result.
error[provider-error] HTTP 400: unexpected `tool_use_id` found in `tool_result` blocks: toolu_9 at response /error. Fix: The cause is orphan-result at /messages/2/content/1/tool_use_id: the result for "toolu_9" has no call before it.</failure>
    </testcase>
    <testcase classname="log" name="turn 3">
      <failure type="arguments-not-json" message="the arguments of weather are not JSON: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)">error[arguments-not-json] the arguments of weather are not JSON: Expecting property name enclosed in double quotes: line 1 column 2 (char 1) at response /choices/0/message/tool_calls/0/function/arguments. Fix: Return the problem as the call's result, so that the model tries again. Strict mode prevents it.</failure>
      <system-out>note[open-object] undeclared properties are allowed by "weather" at request /tools/0/function/parameters. Fix: Add "additionalProperties": false.</system-out>
    </testcase>
  </testsuite>
  <testsuite name="gone" tests="1" failures="0" errors="1">
    <testcase classname="gone" name="read">
      <error message="gone: No such file or directory" />
    </testcase>
  </testsuite>
</testsuites>
