package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.Activation;
import ai.djl.nn.pooling.Pool;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Each expression must give the type, shape and elements that it does on DJL's PyTorch engine. */
class MathsTest {
  /** The operands: floats [2, 3, 4], a positive matrix [3, 4], int64 [3, 4], and an image. */
  private static final class Given {
    final NDManager m;
    final NDArray x;
    final NDArray p;
    final NDArray n;
    final NDArray image;

    Given(NDManager manager) {
      Random random = new Random(0);
      m = manager;
      x =
          m.create(random.doubles(24, -3, 3).toArray(), new Shape(2, 3, 4))
              .toType(DataType.FLOAT32, false);
      p =
          m.create(random.doubles(12, 0.1, 0.9).toArray(), new Shape(3, 4))
              .toType(DataType.FLOAT32, false);
      n = m.create(new long[][] {{2, -7, 0, 5}, {9, 1, -3, 4}, {-1, 8, 6, 3}});
      byte[] pixels = new byte[7 * 9 * 3];
      random.nextBytes(pixels);
      image = m.create(ByteBuffer.wrap(pixels), new Shape(7, 9, 3), DataType.UINT8);
    }

    NDArray changed(Consumer<NDArray> change) {
      change.accept(x);
      return x;
    }

    NDArray planes() {
      return NDImageUtils.toTensor(image).expandDims(0);
    }
  }

  private static final Map<String, List<Function<Given, Object>>> CASES =
      Map.of(
          "creation",
          List.of(
              g -> g.m.zeros(new Shape(2, 0)),
              g -> g.m.ones(new Shape(2), DataType.INT64),
              g -> g.m.full(new Shape(2, 2), 1.5f),
              g -> g.m.arange(1, 9, 3),
              g -> g.m.arange(0f, 1f, 0.25f),
              g -> g.m.eye(3, 4, 0),
              g -> g.m.linspace(1, 2, 5),
              g -> g.m.create(new boolean[] {true, false}),
              g -> g.x.toType(DataType.INT32, true),
              g -> g.m.decode(g.n.encode())),
          "arithmetic",
          List.of(
              g -> g.x.add(g.p).sub(1).mul(g.n).div(2.5),
              g -> g.n.div(2),
              g -> g.n.add(0.5f),
              g -> g.n.mod(-4),
              g -> g.x.mod(g.p),
              g -> g.p.pow(g.x),
              g -> g.n.pow(2),
              g -> g.x.maximum(g.n).minimum(2),
              g -> g.n.clip(1e-9f, 1e12f),
              g -> g.x.clip(-1, 1),
              g -> g.x.addi(g.n).muli(2).subi(g.p).divi(3).modi(2).powi(2).negi(),
              g -> g.image.add(100),
              g -> g.image.div(255f),
              g -> NDArrays.sub(1, g.x),
              g -> NDArrays.div(2, g.p),
              g -> g.x.gt(0).mul(g.x)),
          "functions",
          List.of(
              g -> g.x.abs().sqrt().exp().log(),
              g -> g.x.sin().add(g.x.cos()).add(g.p.tan()),
              g -> g.p.asin().add(g.p.acos()).add(g.x.atan()),
              g -> g.x.sinh().add(g.x.cosh()).add(g.x.tanh()),
              g -> g.x.floor().add(g.x.ceil().mul(10)).add(g.x.round().mul(100)),
              g -> g.x.trunc(),
              g -> g.p.log2().add(g.p.log10()),
              g -> g.x.erf(),
              g -> g.n.sign(),
              g -> g.n.square().sqrt(),
              g -> g.p.cbrt(),
              g -> g.x.toDegrees().toRadians(),
              g -> Activation.relu(g.x).add(Activation.sigmoid(g.x)).add(Activation.gelu(g.x)),
              g -> Activation.softPlus(g.x).add(Activation.softSign(g.x)).add(Activation.selu(g.x)),
              g -> Activation.leakyRelu(g.x, 0.2f).add(Activation.elu(g.x, 0.5f))),
          "comparison",
          List.of(
              g -> g.x.gt(g.p).logicalXor(g.x.lte(1)),
              g -> g.n.eq(0).logicalOr(g.n.gte(8)).logicalNot(),
              g -> g.n.neq(g.n.abs()).logicalAnd(g.n.lt(-1.5)),
              g -> g.x.log().isNaN(),
              g -> g.x.div(0).isInfinite(),
              g -> NDArrays.where(g.x.gt(0), g.x, g.x.zerosLike()),
              g -> g.n.all(),
              g -> g.n.countNonzero()),
          "reduction",
          List.of(
              g -> g.x.sum(new int[] {0, -1}, true),
              g -> g.image.sum(),
              g -> g.x.max(new int[] {1}),
              g -> g.n.min(),
              g -> g.p.prod(new int[] {1}),
              g -> g.x.mean(),
              g -> g.x.argMax(),
              g -> g.x.argMin(1),
              g -> g.x.cumSum(1),
              g -> g.p.cumProd(0),
              g -> g.x.softmax(1),
              g -> g.x.logSoftmax(-1),
              g -> g.x.sort(1),
              g -> g.x.argSort(-1, false),
              g -> g.x.topK(2, 2)),
          "indexing",
          List.of(
              g -> g.x.get(1, -1),
              g -> g.x.get(":, 1:, ::2"),
              g -> g.x.get("..., -2:"),
              g -> g.x.get("0, ..., null"),
              g -> g.x.get("null, :, 2"),
              g -> g.x.get(g.x.gt(0)),
              g -> g.x.get(":, {}", g.n.gt(0)),
              g -> g.x.get("1, :, {}", g.m.create(new long[] {3, 0})),
              g ->
                  g.p.get(
                      new NDIndex()
                          .addAllDim()
                          .addPickDim(g.m.create(new long[][] {{1}, {0}, {3}}))),
              g -> g.p.gather(g.n.mod(4), 1),
              g -> g.x.take(g.n.abs()),
              g -> g.p.scatter(g.p.argSort(), g.p.neg(), 1),
              g -> g.n.nonzero(),
              g -> g.n.mod(3).oneHot(3),
              g -> g.p.gatherNd(g.m.create(new long[][] {{0, 2}, {3, 1}})),
              g -> g.changed(x -> x.set(new NDIndex("1, :, 1:3"), 7)),
              g -> g.changed(x -> x.set(new NDIndex(0), g.p)),
              g -> g.changed(x -> x.set(x.lt(0), -1e9))),
          "layout",
          List.of(
              g -> g.x.reshape(-1, 2),
              g -> g.x.flatten(1, -1),
              g -> g.x.expandDims(-1).squeeze(),
              g -> g.x.transpose(),
              g -> g.x.swapAxes(0, 2),
              g -> g.p.broadcast(2, 3, 4),
              g -> g.x.flip(0, 2),
              g -> g.x.rotate90(1, new int[] {1, 2}),
              g -> g.x.rotate90(3, new int[] {0, 1}),
              g -> g.x.split(2, 2),
              g -> g.x.split(new long[] {1, 3}, 2),
              g -> g.p.stack(g.p.neg(), -1),
              g -> g.p.concat(g.n, 1),
              g -> g.p.tile(new long[] {2, 1}),
              g -> g.p.repeat(1, 2),
              g -> g.p.repeat(2),
              g -> g.x.pad(new Shape(1, 2, 0, 1), 5)),
          "algebra",
          List.of(
              g -> g.x.matMul(g.p.transpose()),
              g -> g.p.get(0).dot(g.p.get(1)),
              g -> g.x.batchMatMul(g.x.swapAxes(1, 2)),
              g -> g.x.norm(),
              g -> g.x.norm(1, new int[] {1}, true),
              g -> g.x.normalize(2, -1),
              g -> g.x.diagonal(1, 1, 2),
              g -> g.x.diagonal(-1, 2, 0),
              g -> g.x.diff(2, 2)),
          "images",
          List.of(
              g -> NDImageUtils.resize(g.image.div(1f), 4, 11),
              g -> NDImageUtils.resize(g.image, 18, 14),
              g -> NDImageUtils.resize(g.image, 13, 3, Image.Interpolation.NEAREST),
              g -> NDImageUtils.resize(g.image.div(255f), 5, 12, Image.Interpolation.BICUBIC),
              g -> NDImageUtils.resize(g.image.div(1f), 4, 3, Image.Interpolation.AREA),
              g -> NDImageUtils.resize(g.image.div(1f).expandDims(0), 1, 2),
              g -> NDImageUtils.normalize(g.planes(), 0.5f, 0.2f),
              g -> NDImageUtils.centerCrop(g.image, 4, 4),
              g -> g.planes().getNDArrayInternal().interpolation(new long[] {5, 12}, 1, false)),
          "layers",
          List.of(
              g ->
                  Pool.maxPool2d(
                      g.planes(), new Shape(3, 3), new Shape(2, 2), new Shape(1, 0), true),
              g ->
                  Pool.avgPool2d(
                      g.planes(), new Shape(2, 3), new Shape(2, 2), new Shape(1, 1), false, true),
              g -> Pool.globalAvgPool2d(g.planes()),
              g -> Pool.globalMaxPool2d(g.planes()),
              g -> g.x.getNDArrayInternal().linear(g.x, g.p, g.p.get(":, 0")),
              g ->
                  g.x
                      .getNDArrayInternal()
                      .layerNorm(g.x, new Shape(4), g.p.get(0), g.p.get(1), 1e-5f),
              g ->
                  g.x
                      .getNDArrayInternal()
                      .batchNorm(
                          g.x,
                          g.p.get(":, 0"),
                          g.p.get(":, 1"),
                          g.p.get(":, 2"),
                          g.p.get(":, 3"),
                          1,
                          0.9f,
                          1e-5f,
                          false),
              g ->
                  g.x
                      .getNDArrayInternal()
                      .convolution(
                          g.planes(),
                          g.x.reshape(2, 3, 2, 2),
                          g.p.get("0, :2"),
                          new Shape(2, 1),
                          new Shape(1, 0),
                          new Shape(1, 2),
                          1),
              g -> g.x.getNDArrayInternal().embedding(g.n.mod(3), g.p, SparseFormat.DENSE)));

  @AutoClose final NDManager m = NDManager.newBaseManager("Tenon");

  private static List<NDArray> arrays(Object result) {
    return result instanceof NDList list ? list : List.of((NDArray) result);
  }

  private static void assertSameArray(NDArray expected, NDArray actual) {
    assertEquals(
        expected.getDataType() + " " + expected.getShape(),
        actual.getDataType() + " " + actual.getShape());
    Number[] want = expected.toArray();
    Number[] got = actual.toArray();
    for (int i = 0; i < want.length; i++) {
      assertEquals(
          want[i].doubleValue(),
          got[i].doubleValue(),
          1e-5 * (1 + Math.abs(want[i].doubleValue())),
          "element " + i);
    }
  }

  private void assertLikePyTorch(Function<Given, Object> expression) {
    try (NDManager peer = NDManager.newBaseManager("PyTorch")) {
      List<NDArray> expected = arrays(expression.apply(new Given(peer)));
      List<NDArray> actual = arrays(expression.apply(new Given(m)));
      assertEquals(expected.size(), actual.size());
      for (int i = 0; i < expected.size(); i++) {
        assertSameArray(expected.get(i), assertInstanceOf(TenonArray.class, actual.get(i)));
      }
    }
  }

  @TestFactory
  Stream<DynamicTest> matchesPyTorch() {
    return new TreeMap<>(CASES)
        .entrySet().stream()
            .flatMap(
                group ->
                    IntStream.range(0, group.getValue().size())
                        .mapToObj(
                            i ->
                                DynamicTest.dynamicTest(
                                    group.getKey() + " " + i,
                                    () -> {
                                      try {
                                        assertLikePyTorch(group.getValue().get(i));
                                      } catch (RuntimeException | AssertionError e) {
                                        throw new AssertionError(
                                            group.getKey() + " " + i + ": " + e, e);
                                      }
                                    })));
  }

  @Test
  void whatThatEngineLacksFollowsDjlsDocumentation() {
    NDArray matrix = m.arange(6f).reshape(2, 3);
    assertSameArray(m.create(new float[][] {{2, 1, 0}, {5, 4, 3}}), matrix.get(":, ::-1"));
    assertSameArray(m.create(6f), matrix.trace(1));
    assertSameArray(m.create(new float[] {0, 1, 3, 6, 10, 15}), matrix.cumSum());
    assertSameArray(
        m.create(new float[][] {{0, 9, 9}, {3, 4, 9}}),
        matrix.sequenceMask(m.create(new int[] {1, 2}), 9));
    assertSameArray(
        m.create(new float[][] {{0, 2}, {3, 5}}),
        matrix.booleanMask(m.create(new boolean[] {true, false, true}), 1));
    assertSameArray(
        m.create(new float[][] {{0, 1, 2}, {3, 7, 5}}),
        matrix.put(m.create(new int[] {4}), m.create(new float[] {7})));
    assertSameArray(m.create(new float[] {0, 1, 0, 1}), m.arange(2f).tile(new Shape(4)));
    assertSameArray(m.create(new float[][] {{0, 1}, {0, 0}}), m.eye(2, 1));
    assertSameArray(
        m.create(new float[][] {{0, 0.5f, 1, 1.5f, 2}}),
        matrix.get(":1").getNDArrayInternal().interpolation(new long[] {5}, 1, true));
    NDArray white = m.full(new Shape(7, 9, 3), 255, DataType.UINT8);
    assertSameArray(
        white.get(":5, :4"), NDImageUtils.resize(white, 4, 5, Image.Interpolation.BICUBIC));
    assertEquals(254, white.add(white.toType(DataType.INT8, true)).toShortArray()[0]);
    assertArrayEquals(
        new String[] {"🦊"}, m.create(new String[] {"a", "🦊"}).get("1:").toStringArray());
  }

  @Test
  void randomArraysFollowTheSeedAndTheirDistribution() {
    m.getEngine().setRandomSeed(1);
    NDArray normal = m.randomNormal(3, 2, new Shape(10_000), DataType.FLOAT32);
    assertEquals(3, normal.mean().getFloat(), 0.1);
    assertEquals(4, normal.sub(3).square().mean().getFloat(), 0.3);
    assertNotEquals(normal, m.randomNormal(3, 2, new Shape(10_000), DataType.FLOAT32));
    m.getEngine().setRandomSeed(1);
    assertEquals(normal, m.randomNormal(3, 2, new Shape(10_000), DataType.FLOAT32));
    assertEquals(6, m.randomUniform(5, 7, new Shape(10_000)).mean().getFloat(), 0.05);
    assertEquals(m.arange(0, 9, 1, DataType.INT64), m.randomPermutation(9).sort());
  }

  @Test
  void aChangeInPlaceCannotAlterTheTypeOrShape() {
    NDArray whole = m.arange(3);
    assertThrows(IllegalArgumentException.class, () -> whole.divi(2));
    assertThrows(IllegalArgumentException.class, () -> whole.addi(whole.reshape(3, 1)));
    assertEquals(m.arange(3), whole);
  }
}
