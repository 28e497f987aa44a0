package dev.tidepool;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A PostgreSQL server of our own, on loopback and in a temporary folder, from Debian's package. */
public final class Postgres implements AutoCloseable {
  private static final Path INSTALLED = Path.of("/usr/lib/postgresql");

  /** PostgreSQL refuses to run as root. */
  private static final boolean ROOT = System.getProperty("user.name").equals("root");

  private final Path bin =
      binaries().orElseThrow(() -> new IllegalStateException("install the package postgresql"));
  private final Path folder = Files.createTempDirectory("tidepool-pg");
  private final int port = freePort();

  /** The settings are lines of {@code postgresql.conf}. */
  public Postgres(String... settings) throws IOException {
    if (ROOT) {
      Files.setOwner(
          folder,
          folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("postgres"));
    }
    run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync");
    Files.write(
        folder.resolve("data/postgresql.conf"), List.of(settings), StandardOpenOption.APPEND);
    start();
  }

  public static Optional<Path> binaries() {
    File[] versions = INSTALLED.toFile().listFiles();
    return Arrays.stream(versions == null ? new File[0] : versions)
        .map(version -> version.toPath().resolve("bin"))
        .filter(bin -> Files.exists(bin.resolve("initdb")))
        .max(Comparator.naturalOrder());
  }

  public static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  public int port() {
    return port;
  }

  /** A file in the server's folder. */
  public Path file(String name) {
    return folder.resolve(name);
  }

  /** A command that runs in that folder, as the user whom the server runs as. */
  public ProcessBuilder command(String... words) {
    List<String> command =
        new ArrayList<>(ROOT ? List.of("runuser", "-u", "postgres", "--") : List.of());
    command.addAll(List.of(words));
    return new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
  }

  public String url(String database) {
    return "postgresql://postgres@127.0.0.1:" + port + "/" + database;
  }

  /** Runs a script, and returns the bare values that it selects. */
  public String psql(String database, String script) throws IOException {
    Files.writeString(folder.resolve("script.sql"), script);
    return run("psql", "-qAt", "-v", "ON_ERROR_STOP=1", "-f", "script.sql", url(database)).strip();
  }

  /** Makes pgbench's own tables afresh, at its default scale. */
  public void createPgbenchTables() throws IOException {
    run("pgbench", "-i", "-q", url("postgres"));
    psql("postgres", "CHECKPOINT");
  }

  /** How many times a second so many connections together run the script. */
  public double pgbench(String script, int connections, int seconds) throws IOException {
    Files.writeString(folder.resolve("script.sql"), script);
    String report =
        run(
            "pgbench",
            "-n",
            "-M",
            "prepared",
            "-f",
            "script.sql",
            "-c",
            "" + connections,
            "-T",
            "" + seconds,
            url("postgres"));
    return Double.parseDouble(report.replaceFirst("(?s).*tps = ([0-9.]+).*", "$1"));
  }

  public String jdbcUrl(String database) {
    return "jdbc:postgresql://127.0.0.1:" + port + "/" + database + "?user=postgres";
  }

  public void start() throws IOException {
    run(
        "pg_ctl",
        "-D",
        "data",
        "-l",
        "log",
        "-w",
        "start",
        "-o",
        "-h 127.0.0.1 -k '' -N 300 -p " + port);
  }

  /** Stops as a crash would. */
  public void crash() throws IOException {
    run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop");
  }

  @Override
  public void close() throws IOException {
    crash();
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
    }
  }

  private String run(String program, String... arguments) throws IOException {
    Process process =
        command(
                Stream.concat(Stream.of(bin.resolve(program).toString()), Stream.of(arguments))
                    .toArray(String[]::new))
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(program + " failed: " + output);
    }
    return output;
  }
}
