package dev.tenon.djl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.Shape;
import dev.tenon.MemoryLimitException;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ManagerTest {
  private static final Shape LARGE = new Shape(1 << 18);

  @AutoClose final TenonManager root = (TenonManager) NDManager.newBaseManager("Tenon");
  final long empty = root.liveBytes();

  @Test
  void closingCascadesAndLaterUseIsRefused() {
    NDManager child = root.newSubManager();
    NDManager grandchild = child.newSubManager();
    NDArray array = grandchild.ones(LARGE);
    assertSame(child, grandchild.getParentManager());
    assertEquals(Device.cpu(), array.getDevice());
    assertEquals(List.of(array), root.getManagedArrays());
    assertTrue(root.liveBytes() > 1 << 20);
    child.close();
    assertTrue(array.isReleased() && !grandchild.isOpen());
    assertEquals(empty, root.liveBytes());
    assertThrows(IllegalStateException.class, array::toFloatArray);
    assertThrows(IllegalStateException.class, () -> child.ones(LARGE));
    assertThrows(IllegalStateException.class, child::newSubManager);
    assertThrows(IllegalStateException.class, () -> root.create(1).attach(child));
    assertThrows(IllegalStateException.class, root.getParentManager()::close);
  }

  @Test
  void bytesFollowAttachAndDetach() {
    NDArray array;
    try (NDManager child = root.newSubManager()) {
      array = child.ret(child.ones(LARGE));
    }
    assertTrue(root.liveBytes() > 1 << 20);
    array.detach();
    assertEquals(empty, root.liveBytes());
    root.close();
    try (array) {
      assertEquals(1, array.toFloatArray()[7]);
    }
    assertTrue(array.isReleased());
  }

  @Test
  void aTemporaryAttachmentGoesBackEvenToACappedManager() {
    NDArray array = root.ones(LARGE);
    root.cap();
    assertThrows(IllegalStateException.class, () -> array.add(1));
    NDArray sum;
    try (NDManager visitor = root.newSubManager()) {
      array.tempAttach(visitor);
      sum = array.addi(1).sum();
      assertSame(visitor, sum.getManager());
    }
    assertTrue(sum.isReleased());
    assertSame(root, array.getManager());
    assertEquals(2, array.toFloatArray()[0]);
  }

  @Test
  void aTemporaryAttachmentIsClosedIfItsOwnerHasGone() {
    NDManager owner = root.newSubManager();
    NDArray array = owner.create(1);
    try (NDManager visitor = root.newSubManager()) {
      array.tempAttach(visitor);
      owner.close();
      assertEquals(1, array.getInt());
    }
    assertTrue(array.isReleased());
    assertEquals(empty, root.liveBytes());
  }

  @Test
  void aLimitRefusesAndChangesNothing() {
    TenonManager small = root.newLimitedSubManager("small", 1 << 19);
    long before = small.liveBytes();
    NDArray array = root.ones(LARGE);
    assertThrows(MemoryLimitException.class, () -> small.ones(LARGE));
    assertThrows(MemoryLimitException.class, () -> array.attach(small));
    assertEquals(before, small.liveBytes());
    small.close();
    assertSame(root, array.getManager());
    assertFalse(array.isReleased());
  }

  @Test
  void changesInPlaceAndScopesLeaveNoBytes() {
    NDArray array = root.zeros(new Shape(100));
    long before = root.liveBytes();
    try (NDScope scope = new NDScope()) {
      scope.suppressNotUsedWarning();
      for (int i = 0; i < 100; i++) {
        array.addi(array.onesLike()).set(new NDIndex(i), 0);
      }
    }
    assertEquals(before, root.liveBytes());
    assertEquals(99, array.getFloat(0));
  }

  @Test
  void theDumpHasNamesAndBytes() {
    root.newLimitedSubManager("cache", 2 << 20).ones(LARGE);
    PrintStream own = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, UTF_8));
    try {
      root.debugDump(0);
    } finally {
      System.setOut(own);
    }
    assertTrue(
        printed.toString(UTF_8).contains("    \\--- NDManager(cache) resource count: 1, bytes: 10"),
        printed.toString(UTF_8));
  }

  @Test
  void theDocsListAllThatThrowsByName() throws Exception {
    String docs = Files.readString(Path.of("../../docs/djl.md"));
    for (Class<?> group : List.of(LeftOut.class, LeftOutInternals.class)) {
      Stream.of(group.getDeclaredMethods())
          .forEach(
              method -> assertTrue(docs.contains("`" + method.getName() + "`"), method.getName()));
    }
    assertTrue(
        String.valueOf(
                assertThrows(UnsupportedOperationException.class, root.eye(2)::inverse)
                    .getMessage())
            .endsWith("inverse"));
  }
}
