"""A throwaway lab of embedded SSH servers."""
