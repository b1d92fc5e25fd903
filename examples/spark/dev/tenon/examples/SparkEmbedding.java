package dev.tenon.examples;

import static java.util.Objects.requireNonNull;

import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.tenon.Ops;
import dev.tenon.Outputs;
import dev.tenon.Scope;
import dev.tenon.Tensor;
import dev.tenon.spark.OnnxTransformer;
import dev.tenon.spark.Steps;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Turns each line of a text file into a vector, with all-MiniLM-L6-v2. */
public final class SparkEmbedding implements Steps {
  private Optional<HuggingFaceTokenizer> tokenizer = Optional.empty();

  @Override
  public StructType inputs() {
    return StructType.fromDDL("text STRING");
  }

  @Override
  public StructType outputs() {
    return StructType.fromDDL("vector ARRAY<FLOAT>");
  }

  @Override
  public void open(Map<String, Path> files) throws IOException {
    // DJL, which wraps the tokenizer, would otherwise report its use over the network.
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    tokenizer = Optional.of(HuggingFaceTokenizer.newInstance(files.get("tokenizer.json"), Map.of("padding", "false", "maxLength", "256")));
  }

  @Override
  public Map<String, long[]> before(Row row) {
    Encoding tokens = tokenizer.orElseThrow().encode(row.getString(0));
    return Map.of("input_ids", tokens.getIds(), "attention_mask", tokens.getAttentionMask(), "token_type_ids", tokens.getTypeIds());
  }

  @Override
  public Map<String, Tensor> after(Scope batch, Map<String, Tensor> inputs, Outputs outputs) {
    Ops ops = batch.ops();
    return Map.of("vector", ops.normalize(ops.maskedMean(outputs.tensor("last_hidden_state"), requireNonNull(inputs.get("attention_mask")))));
  }

  @Override
  public void close() {
    tokenizer.ifPresent(HuggingFaceTokenizer::close);
  }

  /** Reads the column "value", and adds "embedding". */
  public static OnnxTransformer transformer(String model, String tokenizer) {
    return new OnnxTransformer().setModelPath(model).addFile(tokenizer).setSteps(SparkEmbedding.class).addInput("text", "value").addOutput("vector", "embedding");
  }

  public static void main(String[] arguments) {
    if (arguments.length != 4) {
      System.err.println("usage: SparkEmbedding MODEL.onnx tokenizer.json TEXTS OUT");
      System.exit(2);
    }
    SparkSession spark = SparkSession.builder().appName("SparkEmbedding").getOrCreate();
    transformer(arguments[0], arguments[1]).transform(spark.read().text(arguments[2])).write().parquet(arguments[3]);
  }
}
