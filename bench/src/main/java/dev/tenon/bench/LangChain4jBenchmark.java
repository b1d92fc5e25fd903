package dev.tenon.bench;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2.AllMiniLmL6V2EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2q.AllMiniLmL6V2QuantizedEmbeddingModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/**
 * LangChain4j's own MiniLM with its defaults, on ONNX Runtime's library or on Tenon's in its place.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
public class LangChain4jBenchmark {
  static final int SENTENCES = 3000;
  private static final List<String> WORDS =
      List.of(
          "the order was late and my refund never came so please check which warehouse has it now"
              .split(" ", -1));

  @Param({TenonEncoder.NAME, OrtEncoder.NAME})
  public String engine = "";

  @Param({"fp32", "int8"})
  public String model = "";

  private EmbeddingModel embedder;
  private List<TextSegment> sentences;

  @Setup
  public void open() throws IOException {
    Path dropIn = Path.of(requireNonNull(System.getProperty("tenon.drop.in"))).toRealPath();
    boolean wantsTenon = engine.equals(TenonEncoder.NAME);
    if (wantsTenon) {
      System.setProperty("onnxruntime.native.onnxruntime.path", dropIn.toString());
    }
    embedder =
        model.equals("int8")
            ? new AllMiniLmL6V2QuantizedEmbeddingModel()
            : new AllMiniLmL6V2EmbeddingModel();
    Random random = new Random(1);
    sentences = Stream.generate(() -> sentence(random)).limit(SENTENCES).toList();
    embedder.embedAll(sentences.subList(0, 200));
    if (Files.readString(Path.of("/proc/self/maps")).contains(dropIn.toString()) != wantsTenon) {
      throw new IllegalStateException("the engine in use is not " + engine);
    }
  }

  /** From 3 to 96 words, and more often few. */
  private static TextSegment sentence(Random random) {
    int length = (int) (3 * Math.pow(32, random.nextDouble()));
    return TextSegment.from(
        random.ints(length, 0, WORDS.size()).mapToObj(WORDS::get).collect(joining(" ")));
  }

  @Benchmark
  public List<Embedding> embedAll() {
    return embedder.embedAll(sentences).content();
  }
}
