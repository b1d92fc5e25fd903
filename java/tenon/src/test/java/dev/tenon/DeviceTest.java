package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The test device stands in for CUDA. */
class DeviceTest {
  @AutoClose private final Environment env = Environment.builder().build();
  private final Scope gpu = env.newScope("gpu", Device.cuda(1));

  private static float[] embed(Scope scope) {
    Model model = scope.load(Support.miniLm());
    try (Scope request = scope.newScope("request")) {
      Tensor mask = request.tensor(new long[] {1, 1, 1, 0}, 1, 4);
      Outputs out =
          model.run(
              request,
              Map.of(
                  "input_ids", request.tensor(new long[] {101, 7592, 102, 0}, 1, 4),
                  "token_type_ids", request.tensor(new long[4], 1, 4),
                  "attention_mask", mask));
      Ops ops = request.ops();
      return ops.normalize(ops.maskedMean(out.tensor("last_hidden_state"), mask)).toFloatArray();
    }
  }

  @Test
  void theSameCodeGivesTheSameVectorOnEitherDevice() {
    assertArrayEquals(embed(env), embed(gpu), 1e-5f);
    assertEquals(Device.cuda(1), gpu.newScope("child").device());
    assertTrue(gpu.allocator().statistics().liveBytes() > 80 << 20);
    assertEquals(Device.CPU, gpu.newScope("back", Device.CPU).device());
  }

  @Test
  void aCopyChangesTheDeviceAndAMoveDoesNot() {
    int[] large = IntStream.range(0, 3_000_001).toArray();
    Tensor there = gpu.copyOf(env.tensor(large, large.length));
    assertArrayEquals(large, there.toIntArray());
    assertFails(IllegalArgumentException.class, () -> there.moveTo(env), "is on cuda:1");
    Tensor back = env.copyOf(there);
    gpu.close();
    assertArrayEquals(large, back.toIntArray());
    assertFails(ClosedException.class, () -> env.copyOf(there), "gpu");
  }

  @Test
  void limitsPoolsAndPrecisionApply() {
    Scope small = env.newScope("small", 1 << 20, Device.cuda(0));
    assertFails(MemoryLimitException.class, () -> small.load(testModel("slow")), "on cuda:0");
    assertEquals(Device.cuda(1), env.newScope("pooled", gpu.newPool("pool", 1 << 20)).device());
    long before = gpu.liveBytes();
    gpu.load(testModel("slow"), LoadOptions.defaults().withPrecision(Precision.FLOAT16));
    assertEquals(4, (gpu.liveBytes() - before) >> 20);
  }

  @Test
  void aDeviceThatIsNotThereIsRefused() {
    assertFails(
        UnsupportedOperationException.class,
        () -> env.newScope("far", Device.cuda(2)),
        "sees 2 CUDA devices");
    assertFails(IllegalArgumentException.class, () -> Device.cuda(-1), "-1");
  }
}
