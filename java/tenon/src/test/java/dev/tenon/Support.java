package dev.tenon;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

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

  private static String variable(String name) {
    return requireNonNull(System.getenv(name), name + " is not set; `make test` sets it");
  }
}
