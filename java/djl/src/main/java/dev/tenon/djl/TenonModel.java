package dev.tenon.djl;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import ai.djl.BaseModel;
import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import dev.tenon.InvalidModelException;
import dev.tenon.LoadOptions;
import dev.tenon.Model;
import dev.tenon.Scope;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** An ONNX file, whose weights and working space are charged to the model's manager. */
final class TenonModel extends BaseModel {
  private static final String SUFFIX = ".onnx";

  TenonModel(String name, TenonManager manager) {
    super(name);
    this.manager = manager;
    this.dataType = DataType.FLOAT32;
    manager.setName(name);
  }

  @Override
  public void load(Path path, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    boolean isFile = Files.isRegularFile(path);
    setModelDir(isFile ? requireNonNull(path.toAbsolutePath().getParent()) : path);
    Path file = isFile ? path : find(requireNonNullElse(prefix, modelName));
    open(options, (scope, settings) -> scope.load(file, settings));
  }

  @Override
  public void load(InputStream stream, Map<String, ?> options)
      throws IOException, MalformedModelException {
    open(options, (scope, settings) -> scope.load(stream, settings));
  }

  private Path find(String name) throws FileNotFoundException {
    List<String> candidates =
        List.of(
            name, name + SUFFIX, modelDir.getFileName() + SUFFIX, "model.onnx", "onnx/model.onnx");
    return candidates.stream()
        .map(modelDir::resolve)
        .filter(Files::isRegularFile)
        .findFirst()
        .orElseThrow(() -> new FileNotFoundException(modelDir + " has none of " + candidates));
  }

  private void open(Map<String, ?> given, BiFunction<Scope, LoadOptions, Model> load)
      throws IOException, MalformedModelException {
    if (block != null) {
      throw new IllegalStateException("model " + modelName + " has a block already");
    }
    Map<String, ?> options = given == null ? Map.of() : given;
    LoadOptions settings = LoadOptions.defaults().withName(modelName);
    Object threads = options.get("intraOpNumThreads");
    if (threads != null && Integer.parseInt(threads.toString()) != 0) {
      settings = settings.withThreads(Integer.parseInt(threads.toString()));
    }
    Object limit = options.get("memoryLimit");
    TenonManager owner = (TenonManager) manager;
    TenonManager home =
        limit == null
            ? owner
            : owner.newLimitedSubManager(modelName, Long.parseLong(limit.toString()));
    try {
      block = new OnnxBlock(load.apply(home.scope(), settings));
      // Predictors are made below the model's manager, so the limit covers them too.
      manager = home;
      wasLoaded = true;
    } catch (InvalidModelException | UnsupportedOperationException e) {
      throw new MalformedModelException(e.getMessage(), e);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  @Override
  public void close() {
    NDManager parent = manager.getParentManager();
    (parent instanceof NDManager.SystemNDManager ? manager : parent).close();
  }
}
