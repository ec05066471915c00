package io.fanfold.schema;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLParser;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** What {@code fanfold.yaml} says about the tables. */
public record Layout(
        Set<String> sharded,
        Set<String> reference,
        Set<String> unmanaged,
        Map<String, String> parents,
        Set<String> uniquePerShard) {
    public static final String FILE = "fanfold.yaml";
    private static final List<String> KEYS = List.of("sharded", "reference", "unmanaged", "parent", "unique_per_shard");
    private static final YAMLMapper YAML = YAMLMapper.builder()
            .enable(DeserializationFeature.FAIL_ON_READING_DUP_TREE_KEY, DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .enable(YAMLParser.Feature.PARSE_BOOLEAN_LIKE_WORDS_AS_STRINGS)
            .build();

    public static Layout parse(String yaml) {
        JsonNode document;
        try {
            document = YAML.readTree(yaml);
        } catch (JsonProcessingException e) {
            String line =
                    e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr();
            throw refusal("is not valid YAML" + line)
                    .withDetails(e.getOriginalMessage().strip());
        }
        if (!document.isObject()) {
            throw refusal("must list the tables, as in \"sharded: [my_table]\"");
        }
        Map<String, JsonNode> sections = new HashMap<>();
        for (Map.Entry<String, JsonNode> section : document.properties()) {
            String key = section.getKey().toLowerCase(Locale.ROOT);
            if (!KEYS.contains(key) || sections.put(key, section.getValue()) != null) {
                throw refusal("has an unknown or repeated key \"" + section.getKey() + "\"")
                        .withHint("Its keys are " + String.join(", ", KEYS) + ".");
            }
        }
        Map<String, String> parents = new TreeMap<>();
        JsonNode parent = sections.get("parent");
        if (parent != null && !parent.isNull() && !parent.isObject()) {
            throw refusal("must give \"parent\" as pairs, as in \"parent: {child_table: parent_table}\"");
        } else if (parent != null) {
            parent.properties().forEach(pair -> parents.put(pair.getKey(), name("parent", pair.getValue())));
        }
        return new Layout(
                names(sections, "sharded"),
                names(sections, "reference"),
                names(sections, "unmanaged"),
                parents,
                names(sections, "unique_per_shard"));
    }

    /** This layout with each name spelled as its table is, where just one table differs from it only by letter case. */
    public Layout spelledAs(Collection<String> tables) {
        UnaryOperator<String> spell = name -> {
            String bare = name.replace("\"", "").replaceFirst("^public\\.", "");
            List<String> alike = tables.stream().filter(bare::equalsIgnoreCase).toList();
            return tables.contains(name) ? name : alike.size() == 1 ? alike.get(0) : bare;
        };
        UnaryOperator<Set<String>> spellAll =
                names -> names.stream().map(spell).collect(Collectors.toCollection(TreeSet::new));
        Map<String, String> spelledParents = new TreeMap<>();
        parents.forEach((child, parent) -> spelledParents.put(spell.apply(child), spell.apply(parent)));
        return new Layout(
                spellAll.apply(sharded),
                spellAll.apply(reference),
                spellAll.apply(unmanaged),
                spelledParents,
                uniquePerShard);
    }

    private static Set<String> names(Map<String, JsonNode> sections, String key) {
        JsonNode section = sections.get(key);
        Set<String> names = new TreeSet<>();
        if (section != null && !section.isNull()) {
            (section.isArray() ? section : List.of(section)).forEach(item -> names.add(name(key, item)));
        }
        return names;
    }

    private static String name(String key, JsonNode item) {
        if (!item.isTextual()) {
            throw refusal("has " + item + " under \"" + key + "\", which is not a name");
        }
        return item.asText().strip();
    }

    private static FanfoldException refusal(String reason) {
        return ErrorCode.SCHEMA_REFUSED.error(FILE + " " + reason);
    }
}
