package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.collectUntil;
import static dev.tenon.Support.race;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Whatever the interleaving, a call gives the right answer or a ClosedException, and no bytes stay.
 */
class RaceTest {
  private static final int ROWS = 64;
  private static final int WIDTH = 512;
  private static final float[] DATA = new float[ROWS * WIDTH];

  static {
    for (int i = 0; i < DATA.length; i++) {
      DATA[i] = i % 101;
    }
  }

  @AutoClose final Environment env = Environment.builder().threads(2).build();

  enum Victim {
    MODEL,
    INPUT,
    OUTPUT_SCOPE,
    ANCESTOR,
    ENVIRONMENT
  }

  private static void pause(int maxMicros) {
    LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(maxMicros * 1000L));
  }

  private static Runnable untilClosed(Runnable call) {
    return () ->
        assertThrows(
            ClosedException.class,
            () -> {
              while (true) {
                call.run();
              }
            });
  }

  @ParameterizedTest
  @EnumSource
  void closingDuringRuns(Victim victim) throws Exception {
    for (int round = 0; round < 20; round++) {
      try (Environment own = Environment.builder().threads(2).build()) {
        long before = own.liveBytes();
        Scope ancestor = own.newScope("ancestor");
        Model model = ancestor.newScope("models").load(testModel("slow"));
        Tensor input = ancestor.newScope("inputs").tensor(DATA, ROWS, WIDTH);
        Scope results = ancestor.newScope("results");
        Resource target =
            switch (victim) {
              case MODEL -> model;
              case INPUT -> input;
              case OUTPUT_SCOPE -> results;
              case ANCESTOR -> ancestor;
              case ENVIRONMENT -> own;
            };
        Runnable runner =
            () ->
                assertFails(
                    ClosedException.class,
                    () -> {
                      while (true) {
                        try (Outputs out = model.run(results, Map.of("x", input))) {
                          assertArrayEquals(DATA, out.tensor("y").toFloatArray());
                        }
                      }
                    },
                    target.toString());
        Runnable closer =
            () -> {
              pause(10_000);
              target.close();
            };
        race(runner, runner, closer, closer);
        ancestor.close();
        if (victim != Victim.ENVIRONMENT) {
          assertEquals(before, own.liveBytes());
        }
      }
    }
  }

  @Test
  void closingDuringLoads() throws Exception {
    long before = env.liveBytes();
    for (int round = 0; round < 20; round++) {
      Scope models = env.newScope("models");
      race(
          untilClosed(() -> models.load(testModel("slow")).close()),
          () -> {
            pause(20_000);
            models.close();
          });
      assertEquals(before, env.liveBytes());
    }
  }

  @Test
  void closingEverythingInAnyOrderFromManyThreads() throws Exception {
    long before = env.liveBytes();
    for (int round = 0; round < 300; round++) {
      Scope outer = env.newScope("outer");
      Allocator pool = outer.newPool("pool", 1 << 20);
      Scope inner = outer.newScope("inner", pool);
      Model model = outer.load(testModel("add"));
      Tensor x = inner.tensor(new float[] {3}, 1);
      Slot slot = outer.newSlot("slot");
      List<Resource> all = List.of(outer, pool, inner, model, x, slot);
      Runnable closer =
          () -> {
            List<Resource> order = new ArrayList<>(all);
            Collections.shuffle(order);
            for (Resource resource : order) {
              pause(100);
              resource.close();
            }
          };
      Runnable user =
          untilClosed(
              () -> {
                try (Scope step = inner.newScope("step")) {
                  Outputs out = model.run(step, Map.of("a", x, "b", x));
                  assertArrayEquals(new float[] {9}, out.tensor("product").toFloatArray());
                  slot.replace(out.tensor("sum"));
                  assertTrue(outer.dump().contains("outer"));
                }
              });
      race(user, user, closer, closer);
      assertEquals(before, env.liveBytes());
    }
  }

  @Test
  void movesRaceWithEachOtherAndWithClose() throws Exception {
    long before = env.liveBytes();
    for (int round = 0; round < 300; round++) {
      Scope left = env.newScope("left");
      Scope right = env.newScope("right");
      Tensor tensor = left.tensor(DATA, DATA.length);
      race(
          untilClosed(() -> tensor.moveTo(left)),
          untilClosed(() -> tensor.moveTo(right)),
          untilClosed(() -> assertArrayEquals(DATA, tensor.toFloatArray())),
          () -> {
            pause(300);
            left.close();
            right.close();
          });
      assertEquals(before, env.liveBytes());
    }
  }

  @Test
  void anAttachmentIsClosedOnceOrDetached() throws Exception {
    for (int round = 0; round < 300; round++) {
      Scope parent = env.newScope("parent");
      Scope child = parent.newScope("child");
      AtomicInteger open = new AtomicInteger();
      Runnable user =
          untilClosed(
              () -> {
                open.incrementAndGet();
                AutoCloseable attachment = open::decrementAndGet;
                if (child.detach(child.attach(attachment))) {
                  open.decrementAndGet();
                }
              });
      race(
          user,
          user,
          () -> {
            pause(200);
            parent.close();
          },
          () -> {
            pause(200);
            child.close();
          });
      assertEquals(0, open.get());
    }
  }

  @Test
  void concurrentRunsShareOneLimit() throws Exception {
    Model model = env.load(testModel("slow"));
    long limit = 5L * DATA.length * Float.BYTES;
    Scope requests = env.newScope("requests", limit);
    long before = requests.liveBytes();
    AtomicInteger answers = new AtomicInteger();
    Runnable client =
        () -> {
          for (int i = 0; i < 50; i++) {
            try (Scope request = requests.newScope("request")) {
              Outputs out = model.run(request, Map.of("x", request.tensor(DATA, ROWS, WIDTH)));
              assertArrayEquals(DATA, out.tensor("y").toFloatArray());
              answers.incrementAndGet();
            } catch (MemoryLimitException e) {
              pause(1000);
            }
          }
        };
    race(client, client, client, client);
    assertTrue(answers.get() > 0 && requests.peakBytes() <= limit);
    assertEquals(before, requests.liveBytes());
  }

  @Test
  void theCleanerSparesAScopeThatIsOnlyInUse() throws Exception {
    Model model = env.load(testModel("slow"));
    AtomicBoolean done = new AtomicBoolean();
    try (LogCapture log = new LogCapture()) {
      race(
          () -> {
            try {
              for (int i = 0; i < 100; i++) {
                assertArrayEquals(
                    DATA,
                    model
                        .run(
                            env.newScope("unnamed"),
                            Map.of("x", env.newScope("unnamed").tensor(DATA, ROWS, WIDTH)))
                        .tensor("y")
                        .toFloatArray());
              }
            } finally {
              done.set(true);
            }
          },
          () -> {
            while (!done.get()) {
              System.gc();
              pause(20_000);
            }
          });
      collectUntil(() -> !env.dump().contains("unnamed"));
      assertFalse(log.containing("unnamed").isEmpty());
    }
  }
}
