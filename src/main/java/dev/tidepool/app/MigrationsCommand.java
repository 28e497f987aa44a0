package dev.tidepool.app;

import dev.tidepool.store.db.Schema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Gives the store's migrations to whoever applies them in a node's place. */
@Command(
    name = "migrations",
    description = "Print the SQL that makes or upgrades the store's tables, as one transaction.")
final class MigrationsCommand implements Callable<Integer> {
  @Parameters(paramLabel = "DATABASE", description = "postgresql or sqlite")
  private String database = "";

  @Option(
      names = "--after",
      paramLabel = "FORMAT",
      description = "The format that the database has now; 0 if it has no tables.")
  private int after;

  @Option(
      names = "--into",
      paramLabel = "DIR",
      description = "Write a file for each format there, named for Flyway.")
  private @Nullable Path folder;

  @Spec private @Nullable CommandSpec spec;

  @Override
  public Integer call() throws IOException {
    if (!List.of("postgresql", "sqlite").contains(database)
        || after < 0
        || after > Schema.VERSION) {
      throw new ParameterException(
          Objects.requireNonNull(spec).commandLine(),
          "DATABASE must be postgresql or sqlite, and FORMAT from 0 to " + Schema.VERSION);
    }
    StringBuilder script = new StringBuilder("BEGIN;\n\n" + Schema.preamble(database) + ";\n\n");
    for (int version = after + 1; version <= Schema.VERSION; version++) {
      String sql = Schema.migration(database, version);
      script.append("-- ").append(Schema.fileName(version)).append('\n').append(sql).append('\n');
      if (folder != null) {
        System.out.println(
            Files.writeString(
                Files.createDirectories(folder).resolve(Schema.fileName(version)), sql));
      }
    }
    if (folder == null) {
      System.out.println(script + "COMMIT;");
    }
    return 0;
  }
}
