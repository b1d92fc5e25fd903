package dev.tenon.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HubModelTest {
  private static final String SHA256_OF_ABC =
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

  private final AtomicInteger requests = new AtomicInteger();
  private final HttpServer server;
  private final String hub;
  private final Path cache;

  HubModelTest(@TempDir Path cache) throws IOException {
    this.cache = cache;
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/owner/name/resolve/v1/onnx/model.onnx",
        exchange -> {
          requests.incrementAndGet();
          exchange.sendResponseHeaders(200, 3);
          exchange.getResponseBody().write("abc".getBytes(UTF_8));
          exchange.close();
        });
    server.start();
    hub = "http://localhost:" + server.getAddress().getPort();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  private Path fetch(String revision, String checksum) throws IOException {
    return new HubModel("owner/name", revision, Map.of("onnx/model.onnx", checksum))
        .fetch(hub, cache)
        .resolve("onnx/model.onnx");
  }

  @Test
  void downloadsOnceAndAgainIfTheFileIsDamaged() throws IOException {
    Path file = fetch("v1", SHA256_OF_ABC);
    fetch("v1", SHA256_OF_ABC);
    assertEquals(1, requests.get());
    Files.writeString(file, "ab");
    assertEquals("abc", Files.readString(fetch("v1", SHA256_OF_ABC)));
  }

  @Test
  void aFailedDownloadLeavesNoFile() throws IOException {
    assertTrue(
        assertThrows(IOException.class, () -> fetch("v1", "00"))
            .toString()
            .contains(SHA256_OF_ABC));
    assertTrue(
        assertThrows(IOException.class, () -> fetch("v2", SHA256_OF_ABC))
            .toString()
            .contains("404"));
    try (Stream<Path> paths = Files.walk(cache)) {
      assertEquals(List.of(), paths.filter(Files::isRegularFile).toList());
    }
  }
}
