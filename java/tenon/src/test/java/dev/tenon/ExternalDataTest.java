package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.testModel;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExternalDataTest {
  private static final Path FILE = testModel("mlp_external");
  private static final Path DATA = FILE.resolveSibling("mlp_external.data");

  @AutoClose final Environment env = Environment.builder().build();

  private float[] classify(Model model) {
    float[] x = new float[20];
    Arrays.fill(x, 0.5f);
    return model.run(env, Map.of("x", env.tensor(x, 1, 20))).tensor("y").toFloatArray();
  }

  private Model load(byte[] onnx, DataResolver resolver) {
    return env.load(onnx, LoadOptions.defaults().withDataResolver(resolver));
  }

  @Test
  void aResolversStreamIsOpenedOnceAndClosed() throws IOException {
    List<String> events = new ArrayList<>();
    DataResolver resolver =
        location -> {
          events.add(location);
          return new ByteArrayInputStream(Files.readAllBytes(DATA)) {
            @Override
            public void close() {
              events.add("closed");
            }
          };
        };
    assertArrayEquals(classify(env.load(FILE)), classify(load(Files.readAllBytes(FILE), resolver)));
    assertEquals(List.of("mlp_external.data", "closed"), events);
  }

  @Test
  void aModelInAJarFindsItsDataBesideIt(@TempDir Path folder) throws IOException {
    try (FileSystem jar =
        FileSystems.newFileSystem(folder.resolve("app.jar"), Map.of("create", "true"))) {
      Path models = Files.createDirectory(jar.getPath("models"));
      Files.copy(DATA, models.resolve("mlp_external.data"));
      assertArrayEquals(
          classify(env.load(FILE)), classify(env.load(Files.copy(FILE, models.resolve("m.onnx")))));
    }
  }

  @Test
  @SuppressWarnings("NullAway") // It cannot see the resolver's annotation in a class file.
  void missingShortAndEscapingDataAreExplained() throws IOException {
    byte[] onnx = Files.readAllBytes(FILE);
    long before = env.liveBytes();
    assertFails(
        UncheckedIOException.class,
        () -> load(onnx, location -> null),
        "no external data file \"mlp_external.data\"");
    assertFails(
        InvalidModelException.class,
        () -> load(onnx, location -> new ByteArrayInputStream(new byte[9])),
        "it has 9 bytes");
    byte[] escaping =
        new String(onnx, ISO_8859_1).replace("mlp_external", "../_external").getBytes(ISO_8859_1);
    assertFails(
        InvalidModelException.class,
        () ->
            load(
                escaping,
                location -> {
                  throw new AssertionError(location);
                }),
        "not inside");
    assertEquals(before, env.liveBytes());
  }

  @Test
  void aTrainerTakesAResolverToo() throws IOException {
    LoadOptions options =
        LoadOptions.defaults().withDataResolver(location -> Files.newInputStream(DATA));
    Trainer trainer =
        Trainer.builder(new ByteArrayInputStream(Files.readAllBytes(FILE)))
            .loadOptions(options)
            .build(env);
    assertTrue(trainer.parameters().stream().anyMatch(parameter -> parameter.name().equals("w1")));
  }
}
