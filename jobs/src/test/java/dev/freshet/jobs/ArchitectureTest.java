package dev.freshet.jobs;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.apache.flink.annotation.Internal;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("dev.freshet");

  @ParameterizedTest
  @CsvSource({
    "operators, org.apache.iceberg.. org.apache.calcite.. org.apache.flink.table.planner.. dev.freshet.connectors.. dev.freshet.planner.. dev.freshet.jobs..",
    "connectors, org.apache.calcite.. org.apache.flink.table.planner.. dev.freshet.planner.. dev.freshet.jobs..",
    "planner, dev.freshet.jobs.."
  })
  void aModuleDoesNotKnow(String module, String packages) {
    noClasses()
        .that()
        .resideInAPackage("dev.freshet." + module + "..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(packages.split(" ", -1))
        .check(CLASSES);
  }

  @Test
  void noClassIsAPublicApi() {
    classes()
        .that()
        .arePublic()
        .and()
        .areTopLevelClasses()
        .should()
        .beAnnotatedWith(Internal.class)
        .check(CLASSES);
  }
}
