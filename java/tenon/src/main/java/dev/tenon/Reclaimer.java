package dev.tenon;

import dev.tenon.internal.Diagnostics;
import dev.tenon.internal.Native;
import dev.tenon.internal.Utf8;
import java.lang.ref.Cleaner;

/** Frees and reports a scope that became unreachable while open. It must not refer to the scope. */
final class Reclaimer {
  private static final Cleaner CLEANER =
      Cleaner.create(work -> new Thread(null, work, "tenon-cleaner", 0, false));

  private final Cleaner.Cleanable registration;
  private volatile boolean dismissed;

  Reclaimer(Scope scope, String noun, String name, Diagnostics diagnostics) {
    long handle = scope.handle;
    registration = CLEANER.register(scope, () -> reclaim(handle, noun, name, diagnostics));
  }

  /** For a scope that is being closed in the ordinary way. */
  void dismiss() {
    dismissed = true;
    registration.clean();
  }

  private void reclaim(long handle, String noun, String name, Diagnostics diagnostics) {
    if (dismissed || !Native.isOpen(handle)) {
      return;
    }
    long bytes;
    String dump;
    try {
      bytes = Native.liveBytes(handle);
      dump = Utf8.decode(Native.dump(handle));
    } catch (ClosedException closedWithParentJustNow) {
      return;
    } finally {
      Native.close(handle);
    }
    diagnostics.leak(name, noun + " " + Utf8.quote(name), bytes, dump);
  }
}
