package dev.tenon;

import dev.tenon.internal.Nullable;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Collects the lines that reach Tenon's System.Logger, which java.util.logging is behind. */
final class LogCapture extends Handler implements AutoCloseable {
  private final Logger logger = Logger.getLogger("dev.tenon");
  private final List<String> lines = new CopyOnWriteArrayList<>();

  volatile @Nullable Throwable lastTrace;

  LogCapture() {
    logger.setLevel(java.util.logging.Level.ALL);
    logger.setUseParentHandlers(false);
    logger.addHandler(this);
  }

  List<String> containing(String fragment) {
    return lines.stream().filter(line -> line.contains(fragment)).toList();
  }

  @Override
  public void publish(LogRecord entry) {
    lastTrace = entry.getThrown();
    lines.add(entry.getLevel() + " " + entry.getMessage());
  }

  @Override
  public void flush() {}

  @Override
  public void close() {
    logger.removeHandler(this);
    logger.setUseParentHandlers(true);
    logger.setLevel(null);
  }
}
