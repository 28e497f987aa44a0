package dev.tidepool.agent;

import java.lang.instrument.Instrumentation;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What {@code -javaagent} runs. It rewrites no class: the JVM puts the agent's jar on the class
 * path, where Vert.x finds {@link WorkerPoolFactory}. This runs before the application has set up
 * its log, so it writes to standard error.
 */
public final class Agent {
  /** Whether a Vert.x was adopted, or the user has been told that none was. */
  static final AtomicBoolean ACCOUNTED_FOR = new AtomicBoolean();

  private Agent() {}

  @SuppressWarnings("SystemExitOutsideMain") // An exception would end the JVM with a crash report.
  public static void premain(@Nullable String argument, Instrumentation jvm) {
    Settings.ofAgent = argument == null ? "" : argument;
    try {
      if (Settings.current().mode() == Settings.Mode.OFF) {
        return;
      }
    } catch (IllegalArgumentException bad) {
      System.err.println("tidepool: " + bad.getMessage());
      System.exit(2);
    }
    if (ClassLoader.getSystemResource("io/vertx/core/Vertx.class") == null) {
      sayNothingAdopted(
          "Vert.x is on neither the class path nor the module path. If the application loads it"
              + " from nested jars, put tidepool-agent.jar among those, and set tidepool.adopt in"
              + " place of -javaagent");
      return;
    }
    openModules(jvm);
    Runnable check =
        () ->
            sayNothingAdopted(
                "this JVM has made no Vert.x whose worker pools come from the service loader");
    Runtime.getRuntime().addShutdownHook(new Thread(check));
    CompletableFuture.delayedExecutor(1, TimeUnit.MINUTES, Runnable::run).execute(check);
  }

  private static void sayNothingAdopted(String reason) {
    if (!ACCOUNTED_FOR.getAndSet(true)) {
      System.err.println("tidepool: nothing was adopted, since " + reason + ".");
    }
  }

  /** To read Vert.x's tasks, and what the application's lambdas have captured. */
  private static void openModules(Instrumentation jvm) {
    // If the library is on the module path, the agent uses those classes and not its own copies.
    Module own = Agent.class.getModule();
    Set<Module> ours =
        ModuleLayer.boot()
            .findModule("dev.tidepool")
            .map(its -> Set.of(own, its))
            .orElse(Set.of(own));
    for (Module module : ModuleLayer.boot().modules()) {
      if (!module.getName().matches("(java|jdk)\\..*")) {
        Map<String, Set<Module>> all =
            module.getPackages().stream().collect(Collectors.toMap(name -> name, name -> ours));
        jvm.redefineModule(module, Set.of(), all, all, Set.of(), Map.of());
      }
    }
  }
}
