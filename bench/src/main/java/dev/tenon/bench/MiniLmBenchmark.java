package dev.tenon.bench;

import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The time of one call, from Java arrays to a Java array. {@link Compare} runs it. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
public class MiniLmBenchmark {
  @Param({TenonEncoder.NAME, OrtEncoder.NAME})
  public String engine = "";

  @Param({"1x16", "1x128", "32x128"})
  public String size = "";

  @Param({"1", "2"})
  public int threads;

  private Encoder encoder;
  private Batch batch;

  @Setup
  public void open() {
    encoder = Encoder.open(engine, threads);
    batch = new Batch(size);
    // ONNX Runtime plans a shape's memory in its first run, and allocates the plan in its second.
    encoder.encode(batch);
    encoder.encode(batch);
  }

  @Benchmark
  public float[] encode() {
    return encoder.encode(batch);
  }

  @TearDown
  public void close() {
    encoder.close();
  }
}
