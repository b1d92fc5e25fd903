package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.race;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class AttachmentTest {
  @AutoClose final Environment env = Environment.builder().threads(1).build();
  final Scope scope = env.newScope("request");
  final List<String> closed = new ArrayList<>();

  private AutoCloseable noting(String name) {
    return () -> closed.add(name);
  }

  @Test
  void closeOnceEachInReverseOrderThroughTheTree() {
    Scope grandchild = scope.newScope("child").newScope("grandchild");
    AutoCloseable first = scope.attach(noting("first"));
    grandchild.attach(noting("below"));
    scope.attach(noting("last"));
    scope.attach(first);
    env.close();
    scope.close();
    grandchild.close();
    assertEquals(List.of("last", "below", "first"), closed);
  }

  @Test
  void aDetachedOneStaysOpen() {
    AutoCloseable attachment = scope.attach(noting("detached"));
    assertFalse(env.detach(attachment));
    assertTrue(scope.detach(attachment));
    assertFalse(scope.detach(attachment));
    scope.close();
    assertEquals(List.of(), closed);
  }

  @Test
  void oneFailureDoesNotStopTheRest() {
    IllegalStateException unchecked = new IllegalStateException("second");
    IOException checked = new IOException("first");
    Tensor tensor = scope.tensor(new int[1]);
    scope.attach(noting("oldest"));
    scope.attach(
        () -> {
          throw unchecked;
        });
    scope.attach(
        () -> {
          throw checked;
        });
    TenonException thrown = assertFails(TenonException.class, scope::close, "scope \"request\"");
    assertSame(checked, thrown.getCause());
    assertArrayEquals(new Throwable[] {unchecked}, thrown.getSuppressed());
    assertEquals(List.of("oldest"), closed);
    assertTrue(tensor.isClosed());
  }

  @Test
  void closeOnTheClosingThreadOutsideLocksWhileTensorsCanBeRead() {
    Thread closer = Thread.currentThread();
    Tensor tensor = scope.tensor(new int[] {7});
    scope.attach(
        () -> {
          assertSame(closer, Thread.currentThread());
          scope.close();
          race(() -> env.attach(noting("from another thread")));
          closed.add("read " + tensor.toIntArray()[0]);
        });
    scope.close();
    assertEquals(List.of("read 7"), closed);
  }

  @Test
  void oneThatComesTooLateIsClosedAtOnce() {
    Scope child = scope.newScope("child");
    scope.close();
    assertFails(ClosedException.class, () -> child.attach(noting("late")), "scope \"request\"");
    assertEquals(List.of("late"), closed);
  }
}
