package io.fanfold;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.fanfold.database.Session;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Link;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses CODE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.fanfold");

    @Test
    void noPackagesFormACycle() {
        slices().matching("io.fanfold.(**)").should().beFreeOfCycles().check(CODE);
    }

    /** Each line: packages, and what they may not use. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ..fanfold.query..                        | ..fanfold.metadata.. ..fanfold.write.. ..fanfold.render.. ..fanfold.http..
            ..query.syntax..                         | ..fanfold.schema.. ..fanfold.fanout.. ..query.plan..
            ..fanfold.fanout.. ..fanfold.metadata..  | ..fanfold.topology.. ..fanfold.query..
            ..fanfold.write.. ..fanfold.export..     | ..fanfold.http.. ..fanfold.lifecycle..
            ..fanfold.http..                         | ..fanfold.cli.. java.sql..
            """)
    void dependenciesPointOneWay(String packages, String forbidden) {
        noClasses()
                .that()
                .resideInAnyPackage(packages.split(" "))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(forbidden.split(" "))
                .check(CODE);
    }

    @Test
    void planningAndMergingTakeNoConnection() {
        noClasses()
                .that()
                .resideInAnyPackage("..query.plan..", "..query.merge..")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Lease.class, Link.class, Session.class)
                .check(CODE);
    }

    @Test
    void frameworksStayAtTheEdges() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..fanfold.http..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.javalin..")
                .check(CODE);
        noClasses()
                .that()
                .resideOutsideOfPackage("..fanfold.cli..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("picocli..")
                .check(CODE);
        noClasses()
                .that()
                .haveNameNotMatching(".*FoundationDbStore.*")
                .should()
                .dependOnClassesThat()
                .haveNameMatching("com.apple.foundationdb.(FDB|Database|Transaction)")
                .check(CODE);
    }
}
