package dev.tenon.examples;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;

/**
 * A model on Hugging Face, pinned so that its files can't change unnoticed.
 *
 * @param checksums the SHA-256 of each file, by its path in the repository
 */
record HubModel(String repository, String revision, Map<String, String> checksums) {
  private static final int TIMEOUT_MILLIS = 60_000;

  /** Returns the model's folder in Tenon's cache, after downloading what is missing or damaged. */
  Path fetch() throws IOException {
    String userCache =
        setting("XDG_CACHE_HOME", setting("HOME", System.getProperty("user.home")) + "/.cache");
    return fetch(
        setting("HF_ENDPOINT", "https://huggingface.co"),
        Path.of(setting("TENON_CACHE", userCache + "/tenon")));
  }

  Path fetch(String hub, Path cache) throws IOException {
    Path folder = cache.resolve("models").resolve(repository);
    for (var file : checksums.entrySet()) {
      Path target = folder.resolve(file.getKey());
      if (!Files.exists(target) || !sha256(target).equals(file.getValue())) {
        URI source =
            URI.create(String.join("/", hub, repository, "resolve", revision, file.getKey()));
        download(source, target, file.getValue());
      }
    }
    return folder;
  }

  /** The file appears whole and checked, or not at all. */
  private static void download(URI source, Path target, String checksum) throws IOException {
    Files.createDirectories(target.getParent());
    Path partial = Path.of(target + "." + ProcessHandle.current().pid() + ".part");
    try {
      copy(source, partial, target.getFileName().toString());
      String actual = sha256(partial);
      if (!actual.equals(checksum)) {
        throw new IOException("its SHA-256 is " + actual + ", not " + checksum);
      }
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new IOException("cannot download " + source + ": " + e, e);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private static void copy(URI source, Path target, String label) throws IOException {
    // Unlike HttpClient, this has a timeout for a body that stalls.
    HttpURLConnection connection = (HttpURLConnection) source.toURL().openConnection();
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
      throw new IOException("HTTP status " + connection.getResponseCode());
    }
    long total = connection.getContentLengthLong();
    try (InputStream in = connection.getInputStream();
        OutputStream out = Files.newOutputStream(target)) {
      byte[] chunk = new byte[2 << 20];
      long done = 0;
      for (int length; (length = in.readNBytes(chunk, 0, chunk.length)) > 0; ) {
        out.write(chunk, 0, length);
        done += length;
        String share = total > 0 ? " (" + 100 * done / total + "%)" : "";
        System.err.printf(Locale.ROOT, "\rDownloading %s: %.1f MB%s", label, done / 1e6, share);
      }
    } finally {
      System.err.println();
    }
  }

  private static String sha256(Path file) throws IOException {
    try (DigestInputStream in =
        new DigestInputStream(Files.newInputStream(file), MessageDigest.getInstance("SHA-256"))) {
      in.transferTo(OutputStream.nullOutputStream());
      return HexFormat.of().formatHex(in.getMessageDigest().digest());
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JDK has SHA-256", e);
    }
  }

  private static String setting(String name, String fallback) {
    String value = System.getenv(name);
    return value == null || value.isEmpty() ? fallback : value;
  }
}
