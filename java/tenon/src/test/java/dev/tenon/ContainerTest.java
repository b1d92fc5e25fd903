package dev.tenon;

import static dev.tenon.Support.assertFails;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Sequences and maps, through models whose one input is also their output. */
class ContainerTest {
  @AutoClose final Environment env = Environment.builder().threads(1).build();

  // Just enough of onnx.proto: every number and length here fits in one byte.
  private static String number(int field, int value) {
    return "" + (char) (field << 3) + (char) value;
  }

  private static String message(int field, String content) {
    return "" + (char) (field << 3 | 2) + (char) content.length() + content;
  }

  private static String tensorOf(ElementType type) {
    return message(1, number(1, type.onnxNumber()));
  }

  private static String sequenceOf(String item) {
    return message(4, message(1, item));
  }

  private static String mapOf(ElementType key, ElementType value) {
    return message(5, number(1, key.onnxNumber()) + message(2, tensorOf(value)));
  }

  private Model passing(String type) {
    String port = message(1, "v") + message(2, type);
    String graph = message(2, "g") + message(11, port) + message(12, port);
    return env.load((number(1, 9) + message(7, graph) + message(8, number(2, 18))).getBytes(UTF_8));
  }

  @Test
  void aSequenceOfMapsIsAnImmutableListWithNothingToClose() {
    Model model = passing(sequenceOf(mapOf(ElementType.STRING, ElementType.FLOAT32)));
    assertEquals("v: sequence of map from string to float32", model.outputs().get(0).toString());
    List<Map<String, Float>> rows =
        List.of(Map.of("🦊", 0.75f, "cat", 0.25f), Map.of(), Map.of("", 1f));
    Scope request = env.newScope("request");
    long empty = request.liveBytes();
    Outputs out = model.run(request, Map.of("v", rows));
    assertEquals(empty, request.liveBytes());
    request.close();

    List<Map<String, Float>> result = out.maps("v", String.class);
    assertEquals(rows, result);
    assertThrows(UnsupportedOperationException.class, () -> result.get(0).clear());
    assertFails(IllegalArgumentException.class, () -> out.maps("v", Long.class), "Long", "String");
    assertEquals(List.of(), model.run(env, Map.of("v", List.of())).maps("v", String.class));
  }

  @Test
  void aMapKeepsItsOrder() {
    Map<Integer, Double> entries = new LinkedHashMap<>();
    entries.put(9, 0.5);
    entries.put(-1, 1.5);
    Outputs out =
        passing(mapOf(ElementType.INT64, ElementType.FLOAT64)).run(env, Map.of("v", entries));
    assertEquals(
        List.of(Map.entry(9L, 0.5), Map.entry(-1L, 1.5)),
        List.copyOf(out.map("v", Long.class, Double.class).entrySet()));
  }

  @Test
  void aSequenceOfTensorsIsAListOfTheRunsOwnTensors() {
    Model model = passing(sequenceOf(tensorOf(ElementType.INT32)));
    List<Tensor> items = List.of(env.tensor(new int[] {1, 2}, 2), env.tensor(new int[] {3}));
    List<Tensor> result;
    try (Scope request = env.newScope("request")) {
      result = model.run(request, Map.of("v", items)).tensors("v");
      assertArrayEquals(new int[] {1, 2}, result.get(0).toIntArray());
      assertEquals(0, result.get(1).rank());
    }
    assertFails(ClosedException.class, result.get(1)::toIntArray, "\"v[1]\"", "scope \"request\"");
    assertFalse(items.get(0).isClosed());
  }

  @Test
  void anOptionalMayBeLeftOut() {
    Model model = passing(message(9, message(1, tensorOf(ElementType.INT32))));
    Outputs out = model.run(env, Map.of());
    assertFalse(out.isPresent("v"));
    assertFails(IllegalArgumentException.class, () -> out.tensor("v"), "absent");
    assertTrue(model.run(env, Map.of("v", env.tensor(new int[1]))).isPresent("v"));
  }

  @Test
  void aWrongItemNamesTheInputAndLeavesNothing() {
    Model tensors = passing(sequenceOf(tensorOf(ElementType.INT32)));
    Model maps = passing(sequenceOf(mapOf(ElementType.INT64, ElementType.FLOAT32)));
    Tensor floats = env.tensor(new float[1], 1);
    long before = env.liveBytes();
    Class<IllegalArgumentException> bad = IllegalArgumentException.class;
    assertFails(
        bad, () -> tensors.run(env, Map.of("v", List.of(floats))), "\"v\"", "int32", "float32");
    assertFails(bad, () -> tensors.run(env, Map.of("v", Map.of())), "\"v\"", "a List");
    assertFails(
        bad,
        () -> maps.run(env, Map.of("v", List.of(Map.of(1, 1), Map.of(1, "x")))),
        "\"v\"",
        "String");
    assertFails(bad, () -> maps.run(env, Map.of("v", List.of(floats))), "a Map at index 0");
    assertEquals(before, env.liveBytes());
  }
}
