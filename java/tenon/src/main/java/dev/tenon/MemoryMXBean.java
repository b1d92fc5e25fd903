package dev.tenon;

/** What JMX shows of both an environment and a model. See {@link Environment.Builder#jmx}. */
public interface MemoryMXBean {
  /** Returns the bytes charged now. */
  long getLiveBytes();

  /** Returns the most that have ever been charged. */
  long getPeakBytes();

  /** Returns the least of the limits on it and above it. */
  long getLimitBytes();

  /** Returns how many calls have been refused memory. */
  long getRefusals();

  /** Returns its tree of scopes. */
  String dump();
}
