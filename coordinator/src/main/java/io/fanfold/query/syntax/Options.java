package io.fanfold.query.syntax;

import io.fanfold.error.ErrorCode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The parameters that an endpoint reads itself, taken apart from those that make up the query. */
public record Options(Map<String, Parameter> byName, List<Parameter> rest) {
    public static Options split(List<Parameter> parameters, Set<String> names) {
        Map<String, Parameter> options = new HashMap<>();
        List<Parameter> rest = new ArrayList<>();
        for (Parameter parameter : parameters) {
            if (!names.contains(parameter.name()) || parameter.isFilter()) {
                rest.add(parameter);
            } else if (options.put(parameter.name(), parameter) != null) {
                throw ErrorCode.BAD_PARAMETER.error(parameter.name() + " is given twice");
            }
        }
        return new Options(options, rest);
    }

    public Optional<Parameter> get(String name) {
        return Optional.ofNullable(byName.get(name));
    }
}
