package dev.tenon.soak;

import dev.tenon.Environment;
import dev.tenon.LoadOptions;
import dev.tenon.Model;
import dev.tenon.ModelSlot;
import dev.tenon.Scope;
import dev.tenon.Slot;
import dev.tenon.Tensor;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The patterns of a service that runs for long. */
final class Traffic {
  private Traffic() {}

  static String swaps(Environment env) throws Exception {
    try (ModelSlot slot = env.newModelSlot("embedder")) {
      Runnable swap =
          () ->
              slot.replace(
                  Soak.miniLm(), (model, trial) -> model.run(trial, Soak.tokens(trial, 1, 16)));
      Supplier<float[]> request =
          () -> {
            try (Scope scope = env.newScope("request")) {
              return slot.run(scope, Soak.tokens(scope, 1, 16))
                  .tensor("last_hidden_state")
                  .toFloatArray();
            }
          };
      swap.run();
      float[] expected = request.get();
      LongAdder served = new LongAdder();
      Runnable caller =
          () -> {
            Soak.require(Arrays.equals(expected, request.get()), "a wrong answer");
            served.increment();
          };
      return Soak.beside(
          2,
          caller,
          () -> {
            IntStream.range(0, 200).forEach(i -> swap.run());
            return "200 swaps of MiniLM under %,d requests".formatted(served.sum());
          });
    }
  }

  static String replacedThreads(Environment env) throws Exception {
    try (Model model = env.load(Soak.testModel("slow"))) {
      Queue<Future<?>> callers = new ArrayDeque<>();
      for (int i = 0; i < 10_000; i++) {
        FutureTask<Boolean> call = new FutureTask<>(() -> echo(env, model, 1));
        new Thread(call).start();
        callers.add(call);
        while (callers.size() >= 100 || (i == 9_999 && !callers.isEmpty())) {
          callers.remove().get();
        }
      }
      return "10,000 caller threads, 100 at a time";
    }
  }

  static String virtualThreads(Environment env) throws Exception {
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    try (Model model =
        env.load(Soak.testModel("slow"), LoadOptions.defaults().withConcurrency(1, 1000))) {
      for (Future<Boolean> call :
          threads.invokeAll(
              Collections.<Callable<Boolean>>nCopies(20_000, () -> echo(env, model, 1)))) {
        call.get();
      }
      return "20,000 virtual threads on Java " + Runtime.version().feature();
    }
  }

  static String sizes(Environment env) {
    try (Model model = env.load(Soak.testModel("slow"))) {
      IntStream.range(0, 1000).forEach(i -> echo(env, model, 1 + i * 379 % 1000));
      return "1,000 input sizes";
    }
  }

  static String streams(Environment env) {
    try (Scope all = env.newScope("streams")) {
      Model model = all.load(Soak.testModel("add"));
      List<Slot> states = IntStream.range(0, 1000).mapToObj(i -> all.newSlot("stream")).toList();
      states.forEach(state -> state.replace(all.tensor(new float[256], 256)));
      for (int step = 0; step < 200; step++) {
        IntStream.range(0, states.size())
            .parallel()
            .forEach(
                stream -> {
                  try (Scope chunk = all.newScope("chunk")) {
                    Tensor input = chunk.ops().add(chunk.tensor(new float[256], 256), stream);
                    Slot state = states.get(stream);
                    state.replace(
                        model.run(chunk, Map.of("a", state.get(), "b", input)).tensor("sum"));
                  }
                });
      }
      for (int stream = 0; stream < states.size(); stream++) {
        Soak.require(
            states.get(stream).get().toFloatArray()[255] == 200 * stream, "streams were mixed");
      }
      return "1,000 streams of 200 steps, with a peak of %.1f MiB"
          .formatted(all.peakBytes() / 1048576.0);
    }
  }

  private static boolean echo(Scope parent, Model model, int rows) {
    float[] x = new float[rows * 512];
    Arrays.fill(x, ThreadLocalRandom.current().nextFloat());
    try (Scope request = parent.newScope("request")) {
      Soak.require(
          Arrays.equals(
              x,
              model
                  .run(request, Map.of("x", request.tensor(x, rows, 512)))
                  .tensor("y")
                  .toFloatArray()),
          "a wrong answer");
      return true;
    }
  }
}
