package dev.tenon;

import static dev.tenon.Support.race;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.UncheckedIOException;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ModelSlotTest {
  @AutoClose final Environment env = Environment.builder().threads(2).build();
  final Tensor x = env.tensor(new float[] {3}, 1);
  final Map<String, Tensor> inputs = Map.of("a", x, "b", x);
  final long empty = env.liveBytes();
  final ModelSlot slot = env.newModelSlot("adder");

  private void replace(String model) {
    slot.replace(testModel(model), (fresh, trial) -> fresh.run(trial, inputs));
  }

  @Test
  void noRequestFailsWhileModelsChange() throws Exception {
    replace("add");
    AtomicBoolean isDone = new AtomicBoolean();
    Runnable caller =
        () -> {
          while (!isDone.get()) {
            try (Scope request = env.newScope("request")) {
              assertArrayEquals(
                  new float[] {6}, slot.run(request, inputs).tensor("sum").toFloatArray());
            }
          }
        };
    race(
        caller,
        caller,
        () -> {
          try {
            for (int i = 0; i < 2000; i++) {
              replace("add");
            }
          } finally {
            isDone.set(true);
          }
        });
    slot.close();
    assertEquals(empty, env.liveBytes());
    assertThrows(ClosedException.class, () -> slot.run(env, inputs));
  }

  @Test
  void theOldModelStaysIfTheNewOneDoesNotLoadOrWarmUp() {
    assertThrows(NoSuchElementException.class, slot::get);
    replace("add");
    Model old = slot.get();
    old.trim();
    long before = env.liveBytes();
    assertThrows(UncheckedIOException.class, () -> replace("missing"));
    assertThrows(IllegalArgumentException.class, () -> replace("mlp"));
    assertThrows(
        ClosedException.class,
        () -> slot.replace(testModel("add"), (fresh, trial) -> fresh.close()));
    assertSame(old, slot.get());
    assertEquals(before, env.liveBytes());
  }
}
