package dev.tidepool;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES = new ClassFileImporter().importPath("target/classes");

  @Test
  void packagesImportOnlyAlongTheArrows() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("api")
        .definedBy("dev.tidepool.api..")
        .layer("sizing")
        .definedBy("dev.tidepool.sizing")
        .layer("core")
        .definedBy("dev.tidepool.core")
        .layer("verticle")
        .definedBy("dev.tidepool.verticle")
        .layer("internal")
        .definedBy("dev.tidepool.internal")
        .layer("bus")
        .definedBy("dev.tidepool.bus")
        .layer("root")
        .definedBy("dev.tidepool")
        .layer("web")
        .definedBy("dev.tidepool.web")
        .layer("metrics")
        .definedBy("dev.tidepool.metrics", "dev.tidepool.tracing")
        .layer("store")
        .definedBy("dev.tidepool.store..")
        .layer("app")
        .definedBy("dev.tidepool.app", "dev.tidepool.examples")
        .whereLayer("api")
        .mayNotAccessAnyLayer()
        .whereLayer("sizing")
        .mayNotAccessAnyLayer()
        .whereLayer("core")
        .mayOnlyAccessLayers("api", "sizing")
        .whereLayer("verticle")
        .mayOnlyAccessLayers("api", "core")
        .whereLayer("internal")
        .mayOnlyAccessLayers("api", "core", "verticle")
        .whereLayer("bus")
        .mayOnlyAccessLayers("api", "internal")
        .whereLayer("root")
        .mayOnlyAccessLayers("api", "verticle", "internal", "bus")
        .whereLayer("web")
        .mayOnlyAccessLayers("api", "internal", "root")
        .whereLayer("metrics")
        .mayOnlyAccessLayers("api", "internal", "root")
        .whereLayer("store")
        .mayOnlyAccessLayers("api", "internal", "root")
        .ensureAllClassesAreContainedInArchitecture()
        .check(CLASSES);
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
        .resideInAnyPackage("..tidepool.verticle", "..tidepool.internal", "..tidepool.store..")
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
  void vertxInternalsAreUsedInOneFileAndItsLoggerInAnother() {
    noClasses()
        .that()
        .haveNameNotMatching(".*\\.(Internals.*|Log)")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.vertx..internal..", "io.vertx..impl..")
        .check(CLASSES);
  }
}
