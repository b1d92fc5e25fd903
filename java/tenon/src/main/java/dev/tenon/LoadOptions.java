package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Nullable;
import java.nio.file.Path;

/** How to load a model. Instances are immutable: each {@code with} method returns a new one. */
public final class LoadOptions {
  private static final LoadOptions DEFAULTS = new LoadOptions("", null, true, Precision.FLOAT32);

  final String name;
  final @Nullable Path dataFolder;
  final boolean optimize;
  final Precision precision;

  private LoadOptions(
      String name, @Nullable Path dataFolder, boolean optimize, Precision precision) {
    this.precision = precision;
    this.name = name;
    this.dataFolder = dataFolder;
    this.optimize = optimize;
  }

  /** Returns the default options. */
  public static LoadOptions defaults() {
    return DEFAULTS;
  }

  /** Names the model in dumps and messages. The default is its file's name, or {@code model}. */
  public LoadOptions withName(String name) {
    return new LoadOptions(requireNonNull(name), dataFolder, optimize, precision);
  }

  /**
   * Says where the model's external data files are. The default is the model file's own folder; a
   * model from bytes or a stream has none.
   */
  public LoadOptions withDataFolder(Path folder) {
    return new LoadOptions(name, requireNonNull(folder), optimize, precision);
  }

  /** With false, the graph runs as it is written, without folding, fusion or packing. */
  public LoadOptions withOptimization(boolean enabled) {
    return new LoadOptions(name, dataFolder, enabled, precision);
  }

  /** Trades accuracy for speed. The default is {@link Precision#FLOAT32}. */
  public LoadOptions withPrecision(Precision allowed) {
    return new LoadOptions(name, dataFolder, optimize, requireNonNull(allowed));
  }
}
