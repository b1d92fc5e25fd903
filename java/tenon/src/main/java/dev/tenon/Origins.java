package dev.tenon;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.tenon.internal.Native;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** Where an environment's open resources were made. It refers to none of them. */
final class Origins {
  private static final int MOST_LISTED = 10;
  private static final StackWalker WALKER =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  /** A place in the application, as a stack trace. */
  static final class Place extends Exception {
    private static final long serialVersionUID = 1L;

    Place(String event) {
      super(event + " here, on thread " + Thread.currentThread().getName());
    }
  }

  private final Map<Long, String> sites = new HashMap<>();
  private int nextPurge = 1024;

  Place record(long handle, Class<?> kind) {
    String caller =
        WALKER.walk(
            frames ->
                frames
                    .filter(frame -> !isOwnOrJdk(frame.getDeclaringClass()))
                    .findFirst()
                    .map(Object::toString)
                    .orElse("an unknown place"));
    synchronized (this) {
      sites.put(handle, kind.getSimpleName().toLowerCase(Locale.ROOT) + " at " + caller);
      // A scope closes its contents in the engine, unseen from here.
      if (sites.size() >= nextPurge) {
        purge();
      }
    }
    return new Place("made");
  }

  /** The commonest places, a line each. */
  synchronized String summary() {
    purge();
    return sites.values().stream().collect(groupingBy(site -> site, counting())).entrySet().stream()
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .limit(MOST_LISTED)
        .map(entry -> "\n  " + entry.getValue() + " x " + entry.getKey())
        .collect(joining("", "\nopen in the environment:", ""));
  }

  private void purge() {
    sites.keySet().removeIf(handle -> !Native.isOpen(handle));
    nextPurge = 1024 + 2 * sites.size();
  }

  private static boolean isOwnOrJdk(Class<?> type) {
    return type.getClassLoader() == null
        || (type.getProtectionDomain() == Origins.class.getProtectionDomain()
            && type.getPackage() == Origins.class.getPackage());
  }
}
