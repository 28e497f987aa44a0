package dev.tidepool;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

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
        .layer("bus")
        .definedBy("dev.tidepool.bus")
        .layer("root")
        .definedBy("dev.tidepool")
        .layer("web")
        .definedBy("dev.tidepool.web")
        .layer("metrics")
        .definedBy("dev.tidepool.metrics")
        .layer("store")
        .definedBy("dev.tidepool.store")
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
        .whereLayer("bus")
        .mayOnlyAccessLayers("api")
        .whereLayer("root")
        .mayOnlyAccessLayers("api", "core", "verticle", "bus")
        .whereLayer("web")
        .mayOnlyAccessLayers("api", "bus", "root")
        .whereLayer("metrics")
        .mayOnlyAccessLayers("api", "bus", "root")
        .whereLayer("store")
        .mayOnlyAccessLayers("api", "bus", "root")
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
  void vertxInternalsAreUsedInOneFile() {
    noClasses()
        .that()
        .haveNameNotMatching(".*\\.Internals.*")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.vertx..internal..", "io.vertx..impl..")
        .check(CLASSES);
  }
}
