package dev.tenon;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.function.Executable;

/** What the tests share. */
final class Support {
  private Support() {}

  static Path testModel(String name) {
    return Path.of(variable("TENON_TEST_MODELS"), name + ".onnx");
  }

  static Path miniLm() {
    return Path.of(variable("TENON_MINILM"), "onnx", "model.onnx");
  }

  static <T extends Throwable> T assertFails(Class<T> type, Executable call, String... fragments) {
    T thrown = assertThrows(type, call);
    for (String fragment : fragments) {
      assertTrue(
          String.valueOf(thrown.getMessage()).contains(fragment),
          () -> "no <" + fragment + "> in " + thrown);
    }
    return thrown;
  }

  /** Starts the tasks together, each on a thread of its own, and throws what any of them throws. */
  static void race(Runnable... tasks) throws InterruptedException, ExecutionException {
    ExecutorService threads = Executors.newFixedThreadPool(tasks.length);
    try {
      CyclicBarrier start = new CyclicBarrier(tasks.length);
      List<Callable<Boolean>> calls = new ArrayList<>();
      for (Runnable task : tasks) {
        calls.add(
            () -> {
              start.await();
              task.run();
              return true;
            });
      }
      for (Future<Boolean> result : threads.invokeAll(calls)) {
        result.get();
      }
    } finally {
      threads.shutdown();
    }
  }

  static void collectUntil(BooleanSupplier condition) throws InterruptedException {
    for (int round = 0; !condition.getAsBoolean(); round++) {
      assertTrue(round < 1000, "it never happened");
      System.gc();
      Thread.sleep(20);
    }
  }

  static void awaitUntil(BooleanSupplier condition) throws InterruptedException {
    for (int round = 0; !condition.getAsBoolean(); round++) {
      assertTrue(round < 30_000, "it never happened");
      Thread.sleep(1);
    }
  }

  /** The kernel's line about each of Tenon's native threads. */
  static List<String> ownThreads() {
    List<String> lines = new ArrayList<>();
    for (File task : requireNonNull(new File("/proc/self/task").listFiles())) {
      try {
        lines.add(Files.readString(task.toPath().resolve("stat")));
      } catch (IOException e) {
        // The thread has just ended.
      }
    }
    return lines.stream().filter(line -> line.contains("(tenon-")).toList();
  }

  /** The CPU time of all workers, in hundredths of a second. */
  static long workerTicks() {
    return ownThreads().stream()
        .filter(line -> line.contains("worker"))
        .mapToLong(line -> Long.parseLong(line.split(" ", -1)[13]))
        .sum();
  }

  private static String variable(String name) {
    return requireNonNull(System.getenv(name), name + " is not set; `make test` sets it");
  }
}
