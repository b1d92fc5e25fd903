package dev.tenon.soak;

import dev.tenon.Environment;
import dev.tenon.LoadOptions;
import dev.tenon.Model;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** How soon a run stops, and what a large model does to a small one. */
final class Overload {
  private static final int TRIES = 10;
  private static final Duration HEAD_START = Duration.ofMillis(100);

  private Overload() {}

  static String stopping(Environment env) throws Exception {
    try (Scope scope = env.newScope("stopping")) {
      Tensor matrix =
          scope.ops().call("ConstantOfShape", Map.of(), scope.tensor(new long[] {8192, 8192}, 2));
      double loop =
          slowestStop(
              scope,
              scope.load(Soak.testModel("counter")),
              Map.of("turns", scope.tensor(new long[] {Long.MAX_VALUE})));
      double product =
          slowestStop(scope, scope.load(Soak.testModel("square")), Map.of("x", matrix));
      return "Slowest of %d stops by deadline, cancel and interrupt: %.1f ms in an endless Loop, %.1f ms in a MatMul of 8,192 cubed%s"
          .formatted(3 * TRIES, loop, product, Math.max(loop, product) > 50 ? " (missed)" : "");
    }
  }

  static String neighbours(Environment env) throws Exception {
    try (Model small = env.load(Soak.miniLm())) {
      double alone = p99(env, small);
      double crowded = p99Beside(env, small, LoadOptions.defaults());
      double capped =
          p99Beside(env, small, LoadOptions.defaults().withThreads(1).withConcurrency(1, 8));
      return "p99 of MiniLM 1x16: %.1f ms alone, %.1f ms beside 8 callers of 8x128, %.1f ms with those capped at 1 run on 1 thread"
          .formatted(alone, crowded, capped);
    }
  }

  private static double slowestStop(Scope parent, Model model, Map<String, Tensor> inputs)
      throws Exception {
    long slowest = 0;
    for (int i = 0; i < 3 * TRIES; i++) {
      try (Scope request = parent.newScope("request")) {
        AtomicLong end = new AtomicLong(Long.MAX_VALUE);
        Thread caller =
            new Thread(
                () -> {
                  try {
                    model.run(request, inputs);
                  } catch (CancellationException e) {
                    end.set(System.nanoTime());
                  }
                });
        caller.start();
        Thread.sleep(HEAD_START.toMillis());
        long start = System.nanoTime();
        List.<Runnable>of(
                () -> request.setDeadline(Duration.ZERO), request::cancel, caller::interrupt)
            .get(i % 3)
            .run();
        caller.join();
        Soak.require(end.get() != Long.MAX_VALUE, "the run was not stopped");
        slowest = Math.max(slowest, end.get() - start);
      }
    }
    return slowest / 1e6;
  }

  private static double p99Beside(Environment env, Model small, LoadOptions options)
      throws Exception {
    try (Model large = env.load(Soak.miniLm(), options)) {
      return Soak.beside(8, () -> milliseconds(env, large, 8, 128), () -> p99(env, small));
    }
  }

  private static double p99(Environment env, Model model) {
    return IntStream.range(0, 500)
        .mapToDouble(i -> milliseconds(env, model, 1, 16))
        .sorted()
        .toArray()[494];
  }

  private static double milliseconds(Environment env, Model model, int batch, int length) {
    long start = System.nanoTime();
    try (Scope request = env.newScope("request")) {
      model.run(request, Soak.tokens(request, batch, length));
    }
    return (System.nanoTime() - start) / 1e6;
  }
}
