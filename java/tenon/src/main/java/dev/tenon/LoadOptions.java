package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Nullable;
import java.nio.file.Path;
import java.util.function.Consumer;

/** How to load a model. Instances are immutable: each {@code with} method returns a new one. */
public final class LoadOptions {
  private static final LoadOptions DEFAULTS = new LoadOptions(new Draft());

  private static final class Draft {
    String name = "";
    @Nullable Path dataFolder;
    @Nullable DataResolver resolver;
    boolean optimize = true;
    Precision precision = Precision.FLOAT32;
    int threads;
    int concurrentRuns;
    int queuedRuns;
  }

  final String name;
  final @Nullable Path dataFolder;
  final @Nullable DataResolver resolver;
  private final Draft settings;

  private LoadOptions(Draft settings) {
    this.settings = settings;
    name = settings.name;
    dataFolder = settings.dataFolder;
    resolver = settings.resolver;
  }

  /** Returns the default options. */
  public static LoadOptions defaults() {
    return DEFAULTS;
  }

  /** Names the model in dumps and messages. The default is its file's name, or {@code model}. */
  public LoadOptions withName(String name) {
    return with(draft -> draft.name = requireNonNull(name));
  }

  /**
   * Says where the model's external data files are. The default is the model file's own folder; a
   * model from bytes or a stream has none.
   */
  public LoadOptions withDataFolder(Path folder) {
    return with(draft -> draft.dataFolder = requireNonNull(folder));
  }

  /** Has the model's external data files opened by {@code resolver}, and not from a folder. */
  public LoadOptions withDataResolver(DataResolver resolver) {
    return with(draft -> draft.resolver = requireNonNull(resolver));
  }

  /** With false, the graph runs as it is written, without folding, fusion or packing. */
  public LoadOptions withOptimization(boolean enabled) {
    return with(draft -> draft.optimize = enabled);
  }

  /** Trades accuracy for speed. The default is {@link Precision#FLOAT32}. */
  public LoadOptions withPrecision(Precision allowed) {
    return with(draft -> draft.precision = requireNonNull(allowed));
  }

  /**
   * Caps the threads that work on one run, its caller included. The default is all of the
   * environment's.
   */
  public LoadOptions withThreads(int threads) {
    return with(draft -> draft.threads = atLeast(1, threads, "threads"));
  }

  /**
   * Caps the runs in progress at once, which by default have no cap.
   *
   * @param queued how many more may wait for a turn, in the order that they came. One beyond those
   *     gets a {@link BusyException}. The wait counts toward a deadline.
   */
  public LoadOptions withConcurrency(int running, int queued) {
    return with(
        draft -> {
          draft.concurrentRuns = atLeast(1, running, "running");
          draft.queuedRuns = atLeast(0, queued, "queued");
        });
  }

  /** As src/jni/model_methods.cpp reads them. */
  long[] numbers() {
    return new long[] {
      settings.optimize ? 1 : 0,
      settings.precision.number,
      settings.threads,
      settings.concurrentRuns,
      settings.queuedRuns
    };
  }

  private LoadOptions with(Consumer<Draft> change) {
    Draft draft = new Draft();
    draft.name = name;
    draft.dataFolder = dataFolder;
    draft.resolver = resolver;
    draft.optimize = settings.optimize;
    draft.precision = settings.precision;
    draft.threads = settings.threads;
    draft.concurrentRuns = settings.concurrentRuns;
    draft.queuedRuns = settings.queuedRuns;
    change.accept(draft);
    return new LoadOptions(draft);
  }

  private static int atLeast(int least, int value, String noun) {
    if (value < least) {
      throw new IllegalArgumentException(noun + " must be at least " + least + ", got " + value);
    }
    return value;
  }
}
