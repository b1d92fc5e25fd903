package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class ScopeTest {
  private static final int MIB = 1 << 20;

  @AutoClose final Environment env = Environment.builder().threads(2).memoryLimit(64 * MIB).build();

  private static Tensor mebibyte(Scope scope) {
    return scope.tensor(new byte[MIB], MIB);
  }

  @Test
  void reportsItsSettings() {
    assertEquals(2, env.threads());
    assertEquals(OptionalLong.of(64 * MIB), env.memoryLimit());
    assertEquals(OptionalLong.empty(), env.newScope("child").memoryLimit());
    assertSame(Device.CPU, env.device());
    assertTrue(Environment.version().matches("\\d+\\.\\d+\\.\\d+"));
    assertTrue(Set.of("avx512", "avx2", "neon", "baseline").contains(Environment.instructionSet()));
    assertFails(IllegalArgumentException.class, () -> env.newScope("child", -1), "-1");
    assertFails(IllegalArgumentException.class, () -> Environment.builder().threads(-1), "-1");
  }

  @Test
  void countsBytesUpTheTreeAndGivesThemBack() {
    long before = env.liveBytes();
    try (Scope outer = env.newScope("outer")) {
      Scope inner = outer.newScope("inner\n🦊");
      mebibyte(inner);
      assertTrue(inner.liveBytes() >= MIB && outer.liveBytes() > inner.liveBytes());
      assertEquals(before + outer.liveBytes(), env.liveBytes());
      assertEquals(3, env.dump().lines().count(), env.dump());
      assertTrue(env.dump().contains("🦊"));
    }
    assertEquals(before, env.liveBytes());
    assertTrue(env.peakBytes() >= MIB);
  }

  @Test
  void aLimitIsHardAndRecoverable() {
    Scope request = env.newScope("small", 3 * MIB / 2).newScope("request");
    Tensor first = mebibyte(request);
    assertFails(
        MemoryLimitException.class,
        () -> mebibyte(request),
        "scope \"request\" needs",
        "\"small\"",
        "1 tensor");
    first.close();
    assertEquals(MIB, mebibyte(request).size());
  }

  @Test
  void useAfterCloseNamesTheResourceAndTheCause() {
    Scope outer = env.newScope("outer");
    Scope inner = outer.newScope("inner");
    Model model = inner.load(testModel("add"));
    Tensor early = inner.tensor(new float[2], 2);
    Tensor sum = model.run(inner, Map.of("a", early, "b", early)).tensor("sum");
    early.close();
    assertFails(
        ClosedException.class,
        () -> model.run(inner, Map.of("a", sum, "b", early)),
        "tensor float32 [2] is closed");
    outer.close();
    sum.close();
    inner.close();

    String cause = " was closed with scope \"outer\"";
    assertFails(ClosedException.class, early::toFloatArray, "tensor float32 [2] is closed");
    assertFails(ClosedException.class, sum::toFloatArray, "tensor \"sum\" (float32 [2])" + cause);
    assertFails(ClosedException.class, () -> env.ops().abs(sum), cause);
    assertFails(ClosedException.class, () -> sum.moveTo(env), cause);
    assertFails(
        ClosedException.class, () -> model.run(env, Map.of()), "model \"add.onnx\"" + cause);
    assertFails(ClosedException.class, model::trim, cause);
    assertFails(ClosedException.class, inner::liveBytes, "scope \"inner\"" + cause);
    assertFails(ClosedException.class, () -> outer.newScope("late"), "scope \"outer\" is closed");
    assertTrue(inner.isClosed() && model.isClosed() && sum.isClosed());
  }

  @Test
  void aStaleHandleDoesNotReachItsSuccessor() {
    Tensor old = env.tensor(new int[] {1});
    old.close();
    Tensor successor = env.tensor(new int[] {2});
    old.close();
    assertThrows(ClosedException.class, old::toIntArray);
    assertArrayEquals(new int[] {2}, successor.toIntArray());
  }

  @Test
  void environmentsAreIndependent() {
    Model model = env.load(testModel("add"));
    Tensor mine = env.tensor(new float[] {1}, 1);
    try (Environment other = Environment.builder().name("other").build()) {
      Tensor theirs = other.tensor(new float[1], 1);
      Allocator pool = other.newPool("pool", MIB);
      List<Executable> calls =
          List.of(
              () -> model.run(env, Map.of("a", mine, "b", theirs)),
              () -> model.run(other, Map.of("a", theirs, "b", theirs)),
              () -> env.ops().add(mine, theirs),
              () -> env.ops().call("Constant", Map.of("value", theirs)),
              () -> theirs.moveTo(env),
              () -> env.newSlot("state").replace(theirs),
              () -> env.newScope("pooled", pool));
      calls.forEach(
          call -> assertFails(IllegalArgumentException.class, call, "another environment"));
    }
    assertArrayEquals(
        new float[] {2}, model.run(env, Map.of("a", mine, "b", mine)).tensor("sum").toFloatArray());
  }

  @Test
  void aMovedTensorOutlivesItsScopeAndARefusedOneStays() {
    Scope session = env.newScope("session");
    Scope request = env.newScope("request");
    Tensor moved = mebibyte(request).moveTo(session);
    Tensor refused = mebibyte(request);
    assertThrows(MemoryLimitException.class, () -> refused.moveTo(env.newScope("tiny", 4096)));
    request.close();
    assertEquals(MIB, moved.toByteArray().length);
    assertFails(ClosedException.class, refused::toByteArray, "scope \"request\"");
    session.close();
    assertFails(ClosedException.class, moved::toByteArray, "scope \"session\"");
  }

  @Test
  void aStreamingLoopOverASlotDoesNotGrow() {
    Slot state = env.newSlot("state");
    assertFails(NoSuchElementException.class, state::get, "slot \"state\" is empty");
    Tensor first = env.tensor(new long[] {0});
    state.replace(first);
    state.replace(first);
    long steady = env.liveBytes();
    for (int i = 0; i < 1000; i++) {
      try (Scope step = env.newScope("step")) {
        state.replace(step.ops().add(state.get(), 1));
      }
    }
    assertEquals(steady, env.liveBytes());
    assertArrayEquals(new long[] {1000}, state.get().toLongArray());
    assertFails(ClosedException.class, first::toLongArray, "replaced in slot \"state\"");
  }

  @Test
  void aSlotClosesOnlyWhatItStillHolds() {
    Slot state = env.newScope("small", MIB).newSlot("state");
    Tensor kept = env.tensor(new int[] {1});
    state.replace(kept);
    assertThrows(MemoryLimitException.class, () -> state.replace(mebibyte(env)));
    assertSame(kept, state.get().moveTo(env));
    assertTrue(state.isEmpty());
    Tensor last = env.tensor(new int[] {2});
    state.replace(last);
    state.close();
    assertArrayEquals(new int[] {1}, kept.toIntArray());
    assertFails(ClosedException.class, last::toIntArray, "closed with slot \"state\"");
    assertFails(ClosedException.class, state::get, "slot \"state\" is closed");
  }

  @Test
  void theDefaultAllocatorCannotBeClosed() {
    Allocator allocator = env.allocator();
    assertSame(Allocator.defaultAllocator(), allocator);
    allocator.close();
    long blocks = allocator.statistics().totalBlocks();
    mebibyte(env);
    assertTrue(allocator.isDefault() && !allocator.isClosed());
    assertTrue(allocator.statistics().totalBlocks() > blocks);
  }

  @Test
  void aPoolIsPaidForOnceAndGoesWithItsLastBlock() {
    long before = env.liveBytes();
    Allocator pool = env.newPool("pool", 3 * MIB / 2);
    Scope pooled = env.newScope("pooled", pool);
    Tensor tensor = mebibyte(pooled.newScope("child"));
    assertFalse(pool.isDefault());
    assertEquals(MIB, pool.statistics().liveBytes());
    assertTrue(env.liveBytes() < 2 * MIB);
    assertFails(MemoryLimitException.class, () -> mebibyte(pooled), "allocator \"pool\"");
    assertEquals(MIB, mebibyte(pooled.newScope("unpooled", Allocator.defaultAllocator())).size());

    pool.close();
    assertTrue(pool.isClosed());
    assertFails(
        ClosedException.class, () -> pooled.tensor(new int[1]), "allocator \"pool\" is closed");
    assertEquals(MIB, tensor.toByteArray().length);
    pooled.close();
    assertEquals(before, env.liveBytes());
  }
}
