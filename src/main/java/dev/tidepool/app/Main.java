package dev.tidepool.app;

import java.util.Objects;
import java.util.logging.LogManager;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The runnable jar. It exits with 0 on success, 1 if the work failed and 2 for bad usage. */
@Command(
    name = "tidepool",
    description = "An elastic pool of blocking workers for Vert.x.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    scope = CommandLine.ScopeType.INHERIT,
    subcommands = {
      DemoCommand.class,
      ChecksumCommand.class,
      ServeCommand.class,
      MigrationsCommand.class
    })
public final class Main {
  private Main() {}

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"tidepool " + Main.class.getPackage().getImplementationVersion()};
    }
  }

  /** The JDK's own closes its handlers at a signal, and would lose what a drain has to say. */
  public static final class LastingLogManager extends LogManager {
    @Override
    public void reset() {}
  }

  public static void main(String[] args) {
    System.getProperties()
        .putIfAbsent("java.util.logging.manager", LastingLogManager.class.getName());
    System.getProperties()
        .putIfAbsent("java.util.logging.SimpleFormatter.format", "%1$tFT%1$tT %4$s %5$s%6$s%n");
    System.exit(
        new CommandLine(new Main())
            .setExpandAtFiles(false)
            .setExecutionExceptionHandler(
                (failure, command, parsed) -> {
                  command
                      .getErr()
                      .println(
                          "tidepool: "
                              + Objects.requireNonNullElse(
                                  failure.getMessage(), failure.toString()));
                  return 1;
                })
            .execute(args));
  }
}
