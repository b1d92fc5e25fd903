package dev.tenon.soak;

import dev.tenon.ClosedException;
import dev.tenon.Environment;
import dev.tenon.MemoryLimitException;
import dev.tenon.Model;
import dev.tenon.Resource;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;

/** Threads make, move, run and close the same few resources, in any order. */
final class RandomCalls {
  private static final int CALLS = 10_000_000;
  private static final int PLACES = 8;

  private final Scope root;
  private final byte[] onnx;
  private final AtomicReferenceArray<Scope> scopes = new AtomicReferenceArray<>(PLACES);
  private final AtomicReferenceArray<Tensor> tensors = new AtomicReferenceArray<>(PLACES);
  private final AtomicReferenceArray<Model> models = new AtomicReferenceArray<>(PLACES);
  private final LongAdder calls = new LongAdder();
  private final LongAdder refused = new LongAdder();

  private RandomCalls(Scope root) throws IOException {
    this.root = root;
    onnx = Files.readAllBytes(Soak.testModel("add"));
    for (int i = 0; i < PLACES; i++) {
      scopes.set(i, root.newScope("scope"));
      tensors.set(i, root.tensor(new float[4], 4));
      models.set(i, root.load(onnx));
    }
  }

  static String run(Environment env) throws Exception {
    try (Scope root = env.newScope("random calls")) {
      RandomCalls state = new RandomCalls(root);
      return Soak.beside(
          4,
          state::call,
          () -> {
            for (long last = -1; state.calls.sum() < CALLS; Thread.sleep(1000)) {
              Soak.require(state.calls.sum() != last, "the calls have stopped");
              last = state.calls.sum();
            }
            return "%,d random calls on 4 threads, %d%% of them refused"
                .formatted(state.calls.sum(), 100 * state.refused.sum() / state.calls.sum());
          });
    }
  }

  private static <T> T any(AtomicReferenceArray<T> places) {
    return places.get(ThreadLocalRandom.current().nextInt(PLACES));
  }

  private static <T extends Resource> void put(AtomicReferenceArray<T> places, T fresh) {
    places.getAndSet(ThreadLocalRandom.current().nextInt(PLACES), fresh).close();
  }

  private void call() {
    calls.increment();
    int choice = ThreadLocalRandom.current().nextInt(1000);
    try {
      if (choice < 3) {
        put(scopes, root.newScope("scope", 64 << 10));
      } else if (choice < 4) {
        put(scopes, any(scopes).newScope("child"));
      } else if (choice < 5) {
        List.of(any(scopes), any(models), any(tensors))
            .get(ThreadLocalRandom.current().nextInt(3))
            .close();
      } else if (choice < 25) {
        put(models, any(scopes).load(onnx));
      } else if (choice < 400) {
        put(tensors, any(scopes).tensor(new float[4], 4));
      } else if (choice < 600) {
        any(tensors).moveTo(any(scopes));
      } else if (choice < 750) {
        put(
            tensors,
            any(models)
                .run(any(scopes), Map.of("a", any(tensors), "b", any(tensors)))
                .tensor("sum"));
      } else {
        Soak.require(Arrays.equals(new float[4], any(tensors).toFloatArray()), "a wrong answer");
      }
    } catch (ClosedException | MemoryLimitException e) {
      refused.increment();
    }
  }
}
