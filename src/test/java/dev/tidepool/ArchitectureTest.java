package dev.tidepool;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.tidepool.api.ITask;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES = new ClassFileImporter().importPath("target/classes");

  /** A package may use those of earlier layers only. The empty name is the root. */
  private static final List<Set<String>> LAYERS =
      List.of(
          Set.of("util", "sizing"),
          Set.of("json"),
          Set.of("api"),
          Set.of("core"),
          Set.of("verticle"),
          Set.of("catalog"),
          Set.of("pool"),
          Set.of("bus"),
          Set.of(""),
          Set.of("adopt", "metrics", "store", "tracing", "web"),
          Set.of("agent", "examples"),
          Set.of("app"));

  @Test
  void packagesImportOnlyAlongTheArrows() {
    for (JavaClass type : CLASSES) {
      assertThat(type.getDirectDependenciesFromSelf())
          .filteredOn(use -> use.getTargetClass().getPackageName().startsWith("dev.tidepool"))
          .allMatch(
              use ->
                  layerOf(use.getTargetClass()).equals(layerOf(type))
                      || rankOf(use.getTargetClass()) < rankOf(type));
    }
  }

  /** Otherwise Kotlin would prefer them to those for a Callable, and lose the lambda's value. */
  @Test
  void kotlinPrefersNoOverloadThatTakesATaskWithoutAResult() {
    assertThat(CLASSES.get(ThreadPoolManager.class).getMethods())
        .filteredOn(method -> method.getRawParameterTypes().contains(CLASSES.get(ITask.class)))
        .isNotEmpty()
        .allMatch(
            method -> method.isAnnotatedWith("kotlin.internal.LowPriorityInOverloadResolution"));
  }

  private static String layerOf(JavaClass type) {
    return type.getPackageName().replaceFirst("dev\\.tidepool\\.?(\\w*).*", "$1");
  }

  private static int rankOf(JavaClass type) {
    return IntStream.range(0, LAYERS.size())
        .filter(rank -> LAYERS.get(rank).contains(layerOf(type)))
        .findAny()
        .orElseThrow();
  }

  @Test
  void theCoreAndTheSizerHaveNoClockAndNoVertxRuntime() {
    noClasses()
        .that()
        .resideInAnyPackage("..tidepool.core", "..sizing")
        .should()
        .callMethod(System.class, "nanoTime")
        .orShould()
        .dependOnClassesThat()
        .resideInAnyPackage("io.vertx.core", "io.vertx.core.eventbus")
        .check(CLASSES);
  }

  @Test
  void thePoolUsesNoTimerThatAFullHeapCouldTurnAgainstItsEventLoop() {
    noClasses()
        .that()
        .resideInAnyPackage("..tidepool.verticle", "..tidepool.pool", "..tidepool.store..")
        .should()
        .callMethodWhere(
            target(nameMatching("setTimer|setPeriodic|timer|timeout"))
                .and(target(owner(resideInAPackage("io.vertx..")))))
        .check(CLASSES);
  }

  @Test
  void theRootHoldsOnlyTheFrontDoorAndTheSupervisor() {
    assertThat(
            CLASSES.stream()
                .filter(type -> type.getPackageName().equals("dev.tidepool"))
                .map(type -> type.getSimpleName()))
        .containsExactlyInAnyOrder("ThreadPoolManager", "SupervisorVerticle", "package-info");
  }

  @Test
  void vertxInternalsAreUsedInFewFiles() {
    noClasses()
        .that()
        .haveNameNotMatching(
            ".*\\.(Internals.*|Log|WorkerPoolFactory|VertxTasks|ChannelBindingGuard)")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.vertx..internal..", "io.vertx..impl..")
        .check(CLASSES);
  }
}
