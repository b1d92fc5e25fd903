package dev.tenon;

import static dev.tenon.Support.collectUntil;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.System.Logger.Level;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class CleanerTest {
  @AutoClose final LogCapture log = new LogCapture();
  @AutoClose final Environment env = Environment.builder().name("cleaned").threads(1).build();

  /** Returns once the cleaner has dealt with a scope that was forgotten just now. */
  private void letTheCleanerRun() throws InterruptedException {
    for (int round = 0; round < 2; round++) {
      String name = "marker " + System.nanoTime();
      env.newScope(name);
      collectUntil(() -> !log.containing(name).isEmpty());
    }
  }

  @Test
  void aForgottenScopeIsReclaimedAndReported() throws InterruptedException {
    long before = env.liveBytes();
    env.newScope("forgotten").tensor(new byte[1 << 20], 1 << 20);
    collectUntil(() -> !log.containing("forgotten").isEmpty());
    assertEquals(before, env.liveBytes());
    String report = log.containing("forgotten").get(0);
    assertTrue(report.startsWith("WARNING scope \"forgotten\" was never closed"), report);
    assertTrue(report.contains("MiB live"), report);
  }

  @Test
  void aForgottenEnvironmentIsReclaimedToo() throws InterruptedException {
    Environment.builder().name("lost").build().load(testModel("mlp"));
    collectUntil(() -> !log.containing("environment \"lost\" was never closed").isEmpty());
  }

  @Test
  void aResourceKeepsItsScopesAlive() throws InterruptedException {
    Tensor tensor = env.newScope("outer").newScope("inner").tensor(new int[] {1});
    Tensor moved = env.newScope("origin").tensor(new int[] {2}).moveTo(env.newScope("target"));
    Scope pooled = env.newScope("pooled", env.newScope("pool's owner").newPool("pool", 4096));
    collectUntil(() -> !log.containing("origin").isEmpty());
    letTheCleanerRun();
    assertArrayEquals(new int[] {1}, tensor.toIntArray());
    assertArrayEquals(new int[] {2}, moved.toIntArray());
    assertArrayEquals(new int[] {3}, pooled.tensor(new int[] {3}).toIntArray());
  }

  @Test
  void aScopeIsHeldOnlyWhileItHasAttachments() throws InterruptedException {
    AtomicInteger closes = new AtomicInteger();
    AutoCloseable attachment = closes::incrementAndGet;
    env.newScope("between").newScope("holder").attach(attachment);
    attachAndDetach(env.newScope("released").newScope("below"), attachment);
    collectUntil(() -> !env.dump().contains("released"));
    letTheCleanerRun();
    assertTrue(env.dump().contains("holder"));
    env.close();
    assertEquals(1, closes.get());
  }

  @Test
  void closedScopesAreNotReported() throws InterruptedException {
    closeWithAChild(env.newScope("tidy parent"));
    letTheCleanerRun();
    assertEquals(List.of(), log.containing("tidy"));
  }

  @Test
  void aLeakingLoopDoesNotFloodTheLog() throws InterruptedException {
    try (Environment silent = Environment.builder().logLevel(Level.OFF).build()) {
      long before = env.liveBytes() + silent.liveBytes();
      for (int i = 0; i < 10_000; i++) {
        env.newScope("leak");
        silent.newScope("hushed");
      }
      collectUntil(() -> env.liveBytes() + silent.liveBytes() == before);
    }
    int reports = log.containing("\"leak\"").size();
    assertTrue(reports >= 16 && reports < 30, reports + " reports");
    assertEquals(List.of(), log.containing("hushed"));
  }

  private static void attachAndDetach(Scope scope, AutoCloseable attachment) {
    scope.detach(scope.attach(attachment));
  }

  private static void closeWithAChild(Scope scope) {
    Scope child = scope.newScope("tidy child");
    scope.close();
    assertTrue(child.isClosed());
  }
}
