package dev.tenon.spark;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Adds an ONNX model's outputs to a DataFrame. The model's first axis is the batch, and a row holds
 * the rest. A row with a null gives nulls.
 */
public final class OnnxTransformer extends Transformer implements DefaultParamsWritable {
  private static final long serialVersionUID = 1L;

  private final String uid;
  private final Param<String> modelPath;
  private final StringArrayParam files;
  private final StringArrayParam inputs;
  private final StringArrayParam outputs;
  private final StringArrayParam vectorOutputs;
  private final Param<String> steps;
  private final IntParam batchSize;
  private final IntParam formatVersion;
  private transient volatile Optional<Staged> staged = Optional.empty();

  /** Makes a transformer, which needs a model, inputs and outputs. */
  public OnnxTransformer() {
    this("onnx_" + UUID.randomUUID().toString().substring(24));
  }

  /** For Spark's readers. */
  public OnnxTransformer(String uid) {
    this.uid = uid;
    modelPath = new Param<>(uid, "modelPath", "the .onnx file");
    files = new StringArrayParam(this, "files", "files for the steps");
    inputs = new StringArrayParam(this, "inputs", "each input's name, and then its column");
    outputs = new StringArrayParam(this, "outputs", "each output's name, and then its column");
    vectorOutputs =
        new StringArrayParam(this, "vectorOutputs", "the output columns that are ML vectors");
    steps = new Param<>(uid, "steps", "the class of the steps before and after the model");
    batchSize = new IntParam(uid, "batchSize", "the most rows in one run");
    formatVersion = new IntParam(uid, "formatVersion", "of the saved form");
    set(files, new String[0])
        .set(inputs, new String[0])
        .set(outputs, new String[0])
        .set(vectorOutputs, new String[0]);
    set(steps, "").set(batchSize, 256).set(formatVersion, Storage.VERSION);
  }

  /** Returns the reader that a saved pipeline uses. */
  public static MLReader<OnnxTransformer> read() {
    return new Storage.Reader();
  }

  /** Loads what {@code save} wrote. */
  public static OnnxTransformer load(String path) {
    return read().load(path);
  }

  /**
   * Names the file, on any of Hadoop's file systems. It is read once, with the external data beside
   * it.
   */
  public OnnxTransformer setModelPath(String path) {
    set(modelPath, path);
    return this;
  }

  /** Feeds an input of the model, or with steps one of theirs, from a column. */
  public OnnxTransformer addInput(String name, String column) {
    return append(inputs, name, column);
  }

  /** Puts an output of the model, or with steps one of theirs, in a new column. */
  public OnnxTransformer addOutput(String name, String column) {
    return append(outputs, name, column);
  }

  /** The same, as an ML vector. */
  public OnnxTransformer addVectorOutput(String name, String column) {
    return append(vectorOutputs, column).addOutput(name, column);
  }

  /** Puts steps before and after the model. */
  public OnnxTransformer setSteps(Class<? extends Steps> type) {
    set(steps, type.getName());
    return this;
  }

  /** Ships a file to the steps, such as a tokenizer's, and saves it with the model. */
  public OnnxTransformer addFile(String path) {
    return append(files, path);
  }

  /** Sets the most rows in one run, by default 256. */
  public OnnxTransformer setBatchSize(int rows) {
    set(batchSize, rows);
    return this;
  }

  /** Returns the parameter behind {@link #setModelPath}. */
  public Param<String> modelPath() {
    return modelPath;
  }

  /** Returns the parameter behind {@link #addFile}. */
  public StringArrayParam files() {
    return files;
  }

  /** Returns the parameter behind {@link #addInput}. */
  public StringArrayParam inputs() {
    return inputs;
  }

  /** Returns the parameter behind {@link #addOutput}. */
  public StringArrayParam outputs() {
    return outputs;
  }

  /** Returns the parameter behind {@link #addVectorOutput}. */
  public StringArrayParam vectorOutputs() {
    return vectorOutputs;
  }

  /** Returns the parameter behind {@link #setSteps}. */
  public Param<String> steps() {
    return steps;
  }

  /** Returns the parameter behind {@link #setBatchSize}. */
  public IntParam batchSize() {
    return batchSize;
  }

  /** Returns the parameter behind the saved form's version. */
  public IntParam formatVersion() {
    return formatVersion;
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public OnnxTransformer copy(ParamMap extra) {
    OnnxTransformer copy = defaultCopy(extra);
    copy.staged = staged;
    return copy;
  }

  /** Throws IllegalArgumentException if the columns don't suit the model. */
  @Override
  public StructType transformSchema(StructType schema) {
    return plan(schema, staged(SparkSession.active())).schema();
  }

  @Override
  public Dataset<Row> transform(Dataset<?> dataset) {
    Staged model = staged(dataset.sparkSession());
    Plan plan = plan(dataset.schema(), model);
    Bundle bundle = model.ship(dataset.sparkSession().sparkContext());
    Dataset<Row> scored =
        dataset
            .toDF()
            .mapPartitions(
                (MapPartitionsFunction<Row, Row>) rows -> new Scoring(bundle, plan, rows),
                Encoders.row(plan.schema()));
    // The encoder drops the columns' metadata, which later stages read. By position, since names
    // may repeat.
    StructField[] fields = plan.schema().fields();
    String[] positions =
        IntStream.range(0, fields.length).mapToObj(i -> "_" + i).toArray(String[]::new);
    return scored
        .toDF(positions)
        .select(
            IntStream.range(0, fields.length)
                .mapToObj(i -> new Column(positions[i]).as(fields[i].name(), fields[i].metadata()))
                .toArray(Column[]::new));
  }

  @Override
  public MLWriter write() {
    return new Storage.Writer(this, DefaultParamsWritable.super.write());
  }

  Staged staged(SparkSession session) {
    if (!isSet(modelPath)) {
      throw new IllegalArgumentException("the transformer needs a model: call setModelPath");
    }
    Staged.Source source =
        new Staged.Source(
            session.sparkContext().applicationId(),
            getOrDefault(modelPath),
            List.of(getOrDefault(files)));
    Staged current =
        requireNonNullElse(staged, Optional.<Staged>empty())
            .filter(each -> each.source().equals(source))
            .orElseGet(() -> Staged.read(source, session.sparkContext()));
    staged = Optional.of(current);
    return current;
  }

  private Plan plan(StructType schema, Staged model) {
    Planner planner = new Planner(model, getOrDefault(steps), schema);
    String[] pairs = getOrDefault(inputs);
    for (int i = 0; i < pairs.length; i += 2) {
      planner.addInput(pairs[i], pairs[i + 1]);
    }
    pairs = getOrDefault(outputs);
    for (int i = 0; i < pairs.length; i += 2) {
      planner.addOutput(
          pairs[i], pairs[i + 1], List.of(getOrDefault(vectorOutputs)).contains(pairs[i + 1]));
    }
    return planner.finish((Integer) getOrDefault(batchSize));
  }

  private OnnxTransformer append(StringArrayParam list, String... more) {
    set(
        list,
        Stream.concat(Stream.of(getOrDefault(list)), List.of(more).stream())
            .toArray(String[]::new));
    return this;
  }
}
