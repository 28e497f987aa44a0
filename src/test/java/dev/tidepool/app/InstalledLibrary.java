package dev.tidepool.app;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/**
 * The library in the local Maven repository, under a version of its own so that the user's stays as
 * it is.
 */
final class InstalledLibrary implements AutoCloseable {
  static final String VERSION = "0-outside-test";

  private final String repository = System.getProperty("localRepository");
  private final Path folder = Path.of(repository, "dev/tidepool/tidepool", VERSION);

  InstalledLibrary() throws IOException {
    Files.write(
        Files.createDirectories(folder).resolve("tidepool-" + VERSION + ".jar"),
        Files.readAllBytes(Path.of("target/tidepool.jar")));
    Files.writeString(
        folder.resolve("tidepool-" + VERSION + ".pom"),
        Files.readString(Path.of("pom.xml")).replaceFirst("<version>[^<]+", "<version>" + VERSION));
  }

  Program maven(Path project, String... arguments) throws IOException {
    return Program.run(
        project,
        Stream.concat(
                Stream.of("mvn", "-B", "-q", "-Dmaven.repo.local=" + repository),
                Stream.of(arguments))
            .toArray(String[]::new));
  }

  @Override
  public void close() throws IOException {
    Arrays.stream(folder.toFile().listFiles()).forEach(File::delete);
    Files.delete(folder);
  }
}
