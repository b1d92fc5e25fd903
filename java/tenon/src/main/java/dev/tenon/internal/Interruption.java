package dev.tenon.internal;

import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongFunction;

/** Passes Thread.interrupt on to one native call. A channel is the JDK's only hook for that. */
public final class Interruption extends AbstractInterruptibleChannel {
  private static final AtomicLong TICKETS = new AtomicLong();

  private final long ticket = TICKETS.incrementAndGet();
  private boolean hasReturned;
  private boolean wasInterrupted;

  private Interruption() {}

  /** Makes the call with a ticket of its own. The thread keeps its interrupt status. */
  public static <T> T during(LongFunction<T> nativeCall) {
    Interruption bridge = new Interruption();
    try {
      bridge.begin();
      return nativeCall.apply(bridge.ticket);
    } finally {
      bridge.finish();
    }
  }

  @Override
  protected synchronized void implCloseChannel() {
    if (!hasReturned) {
      wasInterrupted = true;
      Native.interrupt(ticket);
    }
  }

  private void finish() {
    synchronized (this) {
      hasReturned = true;
      if (wasInterrupted) {
        Native.forgetInterrupt(ticket);
      }
    }
    try {
      end(true);
    } catch (AsynchronousCloseException e) {
      // The call has thrown for it, or was done already.
    }
  }
}
