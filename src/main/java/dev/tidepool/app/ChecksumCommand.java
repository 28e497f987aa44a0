package dev.tidepool.app;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.examples.ChecksumSource;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** Prints what {@code sha256sum} would for every file in a tree. */
@Command(
    name = "checksum",
    description =
        "Hash every file under DIR, in the format that sha256sum -c reads. Exits with 1 if any file is unreadable.")
@SuppressWarnings("NullAway.Init") // picocli sets the annotated fields.
final class ChecksumCommand implements Callable<Integer>, ChecksumSource.Listener {
  @Parameters(
      paramLabel = "DIR",
      description = "The folder to walk. Symbolic links inside it are skipped.")
  private Path root;

  @CommandLine.Spec private CommandLine.Model.CommandSpec spec;

  /** Names must leave in the encoding in which they were read. */
  private final PrintStream out =
      new PrintStream(
          new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)),
          false,
          Charset.forName(System.getProperty("sun.jnu.encoding")));

  // Written by the loader's thread, read after it has finished.
  private long hashed;
  private long unreadable;

  @Override
  public Integer call() throws IOException {
    if (!Files.isDirectory(root)) {
      throw new CommandLine.ParameterException(
          spec.commandLine(), "DIR is not a folder: " + escape(root.toString()));
    }
    ChecksumSource source;
    try {
      source = new ChecksumSource(root, this);
    } catch (IOException failure) {
      unreadable(root, failure);
      return 1;
    }
    Vertx vertx = Vertx.vertx();
    try {
      vertx.eventBus().<JsonObject>consumer("pool.stats", stats -> progress(stats.body()));
      ThreadPoolManager.deploy(vertx, new PoolOptions()).compose(pool -> pool.load(source)).await();
    } finally {
      vertx.close().await();
    }
    if (out.checkError()) {
      throw new IOException("cannot write to standard output");
    }
    System.err.printf("%d files hashed, %d unreadable%n", hashed, unreadable);
    return unreadable == 0 ? 0 : 1;
  }

  private static void progress(JsonObject stats) {
    if (stats.getString("state").equals("running")) {
      System.err.printf(
          "%d files, %.0f a second, %d at once%n",
          stats.getLong("succeeded"), stats.getDouble("rate"), stats.getInteger("active"));
    }
  }

  @Override
  public void hashed(Path file, String sha256) {
    String name = file.toString();
    // The JVM decodes a name that is not valid in its locale to one that names another file, or
    // none.
    if (name.indexOf('\uFFFD') >= 0 && !isSamePath(name, file)) {
      unreadable(file, new IOException("its name is not valid in this locale; try LC_ALL=C.UTF-8"));
      return;
    }
    String escaped = escape(name);
    out.print((escaped.equals(name) ? "" : "\\") + sha256 + "  " + escaped + "\n");
    hashed++;
  }

  private static boolean isSamePath(String name, Path file) {
    try {
      return Path.of(name).equals(file);
    } catch (InvalidPathException unmappable) {
      return false;
    }
  }

  @Override
  public void unreadable(Path path, Throwable cause) {
    System.err.println(escape("tidepool: cannot read " + path + ": " + cause));
    unreadable++;
  }

  /** As {@code sha256sum} does, so that a name stays on its line. */
  private static String escape(String name) {
    return name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r");
  }
}
