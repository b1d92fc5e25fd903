package dev.tenon.internal;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicLong;

/** An environment's log and its Flight Recorder events. It refers to no scope. */
public final class Diagnostics {
  static final Logger LOGGER = System.getLogger("dev.tenon");

  private static final boolean HAS_RECORDER = ModuleLayer.boot().findModule("jdk.jfr").isPresent();
  private static final int LEAKS_LOGGED_IN_FULL = 16;

  /** A call that is being timed. */
  public interface Span {
    /** Records the call as a success. */
    void finish(String model, String scope, long bytes);
  }

  private final String environment;
  private final Level level;
  private final boolean telemetry;
  private final AtomicLong refusals = new AtomicLong();
  private final AtomicLong leaks = new AtomicLong();

  public Diagnostics(String environment, Level level, boolean telemetry) {
    this.environment = environment;
    this.level = level;
    this.telemetry = telemetry;
  }

  public Level level() {
    return level;
  }

  public boolean telemetry() {
    return telemetry;
  }

  /** The level as a tenon::LogLevel. */
  public int nativeLevel() {
    return Math.max(0, Native.LOG_LEVELS.indexOf(level));
  }

  /** Null if nothing is recording. */
  public @Nullable Span startLoad() {
    return records() ? Events.startLoad(environment) : null;
  }

  /** Null if nothing is recording. */
  public @Nullable Span startRun() {
    return records() ? Events.startRun(environment) : null;
  }

  public long refusals() {
    return refusals.get();
  }

  public void refusal(String scope, String message) {
    refusals.incrementAndGet();
    if (records()) {
      Events.refusal(environment, scope, message);
    }
  }

  /** Every leak is an event, but a loop that leaks is logged only as its count doubles. */
  public void leak(
      String scope, String title, long bytes, String dump, @Nullable Throwable origin) {
    if (records()) {
      Events.leak(environment, scope, bytes);
    }
    long count = leaks.incrementAndGet();
    if (level.getSeverity() <= Level.WARNING.getSeverity()
        && (count <= LEAKS_LOGGED_IN_FULL || Long.bitCount(count) == 1)) {
      LOGGER.log(
          Level.WARNING,
          title
              + " was never closed, and has been reclaimed ("
              + count
              + " so far in environment "
              + Utf8.quote(environment)
              + ")\n"
              + dump,
          origin);
    }
  }

  private boolean records() {
    return telemetry && HAS_RECORDER && Events.recorderHasStarted();
  }
}
