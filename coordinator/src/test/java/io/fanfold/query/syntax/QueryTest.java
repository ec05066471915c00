package io.fanfold.query.syntax;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class QueryTest {
    @ParameterizedTest
    @EnumSource(Operator.class)
    void aTableOrColumnMayBeNamedLikeAnOperator(Operator operator) {
        String name = operator.name().toLowerCase(Locale.ROOT);
        for (String query : List.of(
                "select=X(a)",
                "select=X(a),b.sum()",
                "select=X(a.sum())",
                "select=X.max(),b",
                "order=X",
                "order=X.desc.nullslast,b",
                "order=X(a)",
                "order=X(a).asc")) {
            assertThat(parse(query.replace("X", name))).isEqualTo(parse(query.replace("X", '"' + name + '"')));
        }
    }

    @Test
    void quotesMakeANameOfAKeyword() {
        assertThat(parse("select=a!\"left\"!inner()").select())
                .containsExactly(new Selection.Embed(null, "a", "left", true, List.of()));
        assertThat(parse("\"order\"=eq.desc").where()).hasSize(1);
    }

    @Test
    void aFilterOnAnEmbeddedTableNamedNotIsNoNegation() {
        assertThat(parse("not.or=eq.1").embedded()).containsOnlyKeys("not");
        assertThat(parse("not.or=(a.eq.1)").embedded()).isEmpty();
    }

    private static Query parse(String query) {
        return Query.parse(Parameter.parse(query));
    }
}
