package dev.tenon;

import dev.tenon.internal.Nullable;
import java.nio.file.Path;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * A model that can be replaced under traffic, with no failed request. {@link Scope#newModelSlot}
 * makes one. During a replacement, its scope holds both models.
 */
public final class ModelSlot implements AutoCloseable {
  private record Version(Scope scope, Model model) {}

  private final Scope scope;
  private final Object replacing = new Object();
  private volatile @Nullable Version current;

  ModelSlot(Scope scope) {
    this.scope = scope;
  }

  /** Replaces the model by the one in a file. See {@link #replace(Function, BiConsumer)}. */
  public void replace(Path file, BiConsumer<Model, Scope> warmUp) {
    replace(owner -> owner.load(file), warmUp);
  }

  /**
   * Loads a model and warms it up, and only then sends runs to it. The old one is freed when its
   * last run ends. If either step throws, the old one stays.
   *
   * @param load loads the new model in the scope that it is given
   * @param warmUp runs or checks it, with a scope that is closed afterwards
   */
  public void replace(Function<Scope, Model> load, BiConsumer<Model, Scope> warmUp) {
    synchronized (replacing) {
      Scope owner = scope.newScope("version");
      Scope leaving = owner;
      try {
        Model model = load.apply(owner);
        try (Scope trial = owner.newScope("warm-up")) {
          warmUp.accept(model, trial);
        }
        if (model.isClosed()) {
          throw model.closedException();
        }
        Version old = current;
        current = new Version(owner, model);
        leaving = old == null ? null : old.scope;
      } finally {
        if (leaving != null) {
          leaving.close();
        }
      }
    }
  }

  /**
   * Returns the model of this moment, which a replacement may close at any time.
   *
   * @throws NoSuchElementException before the first replacement
   */
  public Model get() {
    Version version = current;
    if (version == null) {
      throw new NoSuchElementException(this + " is empty");
    }
    return version.model;
  }

  /** As {@link Model#run}, on the newest model. */
  public Outputs run(Scope request, Map<String, ?> inputs, String... outputs) {
    while (true) {
      Model model = get();
      try {
        return model.run(request, inputs, outputs);
      } catch (ClosedException e) {
        if (get() == model) {
          throw e;
        }
      }
    }
  }

  /** Closes the model. Runs in progress finish. */
  @Override
  public void close() {
    scope.close();
  }

  @Override
  public String toString() {
    return "model slot in " + scope;
  }
}
