# By default a timer fires up to a second late.
history.timerProcessorMaxTimeShift:
  - value: 10ms
